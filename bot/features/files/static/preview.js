// The preview of an artifact or an attachment, for a session's panel and for the library.

import { diagram } from "./diagrams.js";
import { size } from "./formats.js";
import { highlight, languageOf, numbered } from "./highlight.js";
import { copyButton, markup } from "./markup.js";
import { button, byId, element, icon, iconButton, report, say } from "./page.js";

const features = byId("content").dataset.features.split(" ");
const hint = (key) => element("p", { className: "hint note" }, say(key));

/** `address(inline)` gives the file's. `act(route)` calls the API about it. Call `fill` once `body` is in the page. */
export async function preview(address, act) {
  const file = await act("session/file/get");
  const body = element("div", { className: "preview" });
  const skill = await asSkill(file, act);
  const ways = skill ? [() => [skill]] : waysToShow(file, address(true));
  const switches = ways.length < 2 ? [] : [say("rendered"), say("source"), say("diagrams")].slice(0, ways.length).map((label, place) => button(label, () => choose(place), "quiet"));

  function choose(way) {
    switches.forEach((each, place) => (each.ariaPressed = place === way));
    body.replaceChildren(...ways[way]().filter(Boolean));
  }

  const label = `${say("download")} (${size(file.size)})`;
  const download = element("a", { className: "square", href: address(false), download: "", title: label, ariaLabel: say("download") }, icon("download"));
  const isWhole = file.text && !file.is_cut;
  const save = () => import("./save-knowledge.js").then((module) => module.saveAsKnowledge(file)).catch(report);
  const maySave = isWhole && file.kind === "artifact" && features.includes("knowledge");
  const tools = [...switches, isWhole && copyButton(file.text), maySave && iconButton("book", say("knowledge_save"), save), download];
  return { file, body, tools: tools.filter(Boolean), fill: () => choose(0) };
}

async function asSkill({ name, kind, text }, act) {
  if (!features.includes("skills") || kind !== "artifact" || text !== null || !/\.(skill|zip)$/i.test(name)) return null;
  return (await import("./skill-archive.js")).skillArchive(act);
}

function waysToShow({ name, kind, media_type: type, text, html, diagrams, is_cut }, src) {
  const cut = () => is_cut && hint("preview_cut");
  const source = () => [kind === "attachment" && hint("as_read"), cut(), numbered(text, name)];
  if (html !== null) return [() => [cut(), rendered(html)], source];
  const drawn = (texts) => element("div", { className: "padded" }, ...texts.map((each) => diagram(each, element("pre", {}, each))));
  if (type === "text/html") {
    const page = () => [hint("sandboxed"), diagrams.length > 0 && hint("diagrams_apart"), element("iframe", { sandbox: "", title: name, src })];
    return diagrams.length ? [page, source, () => [cut(), drawn(diagrams)]] : [page, source];
  }
  if (text && !is_cut && ["mmd", "mermaid"].includes(languageOf(name))) {
    return [() => [drawn([text])], source];
  }
  if (text !== null) return [source];
  if (type.startsWith("image/")) return [() => [image(name, src)]];
  if (type === "application/pdf" && navigator.pdfViewerEnabled) return [() => [element("iframe", { title: name, src: `${src}#navpanes=0` })]];
  return [() => [hint("no_preview")]];
}

function rendered(html) {
  const body = element("div", { className: "body padded" }, markup(html));
  const blocks = [...body.querySelectorAll("pre > code[class]")].map((code) => [code, code.classList[0].replace("language-", "").toLowerCase()]);
  for (const [code] of blocks.filter(([, language]) => language === "mermaid")) {
    const block = code.closest(".code");
    block.replaceWith(diagram(code.textContent, element("pre", {}, code.textContent)));
  }
  highlight(blocks);
  return body;
}

function image(alt, src) {
  const holder = element("a", { className: "padded", href: src, target: "_blank" }, element("img", { alt, src }));
  holder.firstChild.onerror = () => {
    const problem = hint("image_failed");
    problem.append(" ", button(say("try_again"), () => problem.replaceWith(image(alt, src))));
    holder.replaceWith(problem);
  };
  return holder;
}
