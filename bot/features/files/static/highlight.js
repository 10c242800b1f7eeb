// Syntax colours. The plain text shows first, and stays if its language is unknown.

import { element } from "./page.js";

const WORK_MS = 30_000;
const PLAIN = ["", "txt", "text", "log", "csv", "tsv", "mmd", "mermaid"];

/** Takes pairs of a node that holds only text, and the name or extension of its language. */
export function highlight(pairs) {
  const blocks = pairs.filter(([, language]) => !PLAIN.includes(language));
  if (!blocks.length) return;
  const worker = new Worker(new URL("highlight-worker.js", import.meta.url), { type: "module" });
  setTimeout(() => worker.terminate(), WORK_MS);
  worker.onmessage = ({ data }) => {
    worker.terminate();
    // highlight.js escapes all text, and adds only spans.
    blocks.forEach(([node], place) => data[place] && node.replaceChildren(element("template", { innerHTML: data[place] }).content));
  };
  worker.postMessage(blocks.map(([node, language]) => ({ text: node.textContent, language })));
}

export function languageOf(path) {
  const name = path.toLowerCase().split("/").pop();
  return name.match(/^(dockerfile|makefile|nginx(?=\.conf$))/)?.[1] ?? name.match(/\.(\w+)$/)?.[1] ?? "";
}

/** A file's text, with line numbers. */
export function numbered(text, name) {
  const lines = text.replace(/\r?\n$/, "").split(/\r?\n/);
  const numbers = element("pre", { className: "numbers", ariaHidden: true }, lines.map((_, place) => place + 1).join("\n"));
  const code = element("pre", {}, lines.join("\n"));
  highlight([[code, languageOf(name)]]);
  return element("div", { className: "source", tabIndex: 0 }, numbers, code);
}
