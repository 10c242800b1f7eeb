// Colours code off the page's thread, since a grammar can take very long over odd text.

import hljs from "./vendor/highlight-11.13.0.min.js";
import dockerfile from "./vendor/highlight-dockerfile-11.13.0.min.js";
import nginx from "./vendor/highlight-nginx-11.13.0.min.js";
import powershell from "./vendor/highlight-powershell-11.13.0.min.js";
import properties from "./vendor/highlight-properties-11.13.0.min.js";

for (const [name, grammar] of Object.entries({ dockerfile, nginx, powershell, properties })) hljs.registerLanguage(name, grammar);
hljs.registerAliases(["conf", "cfg", "env", "service", "tf", "hcl"], { languageName: "ini" });
hljs.registerAliases("htm", { languageName: "xml" });
hljs.registerAliases("jsonl", { languageName: "json" });

onmessage = ({ data: blocks }) => {
  postMessage(blocks.map(({ text, language }) => hljs.getLanguage(language) && hljs.highlight(text, { language }).value));
};
