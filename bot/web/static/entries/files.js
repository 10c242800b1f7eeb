// The files that came with a message, and why the agent did not get one.

import { size } from "../formats.js";
import { element, icon } from "../page.js";
import { fileAddress } from "../session/view.js";

export const create = () => element("div", { className: "files" });

export function draw(node, { files }, view) {
  node.replaceChildren(...files.map((file) => attachment(file, view)));
}

function attachment(file, view) {
  const { id, name, media_type, problem, reason } = file;
  const parts = [
    id && media_type.startsWith("image/") ? thumbnail(id) : icon(problem ? "alert" : "file"),
    element("span", { className: "what" }, element("b", { title: name }, name), element("small", {}, reason || size(file.size))),
  ];
  const node = element(id ? "button" : "div", { className: "tile", ...(id && { type: "button", onclick: () => view.showFile(id) }) }, ...parts);
  node.classList.toggle("short", Boolean(reason));
  return node;
}

export function artifactTile({ id, name, title, media_type, size: bytes }, view) {
  const facts = [title !== name && name, size(bytes)].filter(Boolean).join(" · ");
  return element(
    "button",
    { type: "button", className: "tile artifact", onclick: () => view.showFile(id) },
    media_type.startsWith("image/") ? thumbnail(id) : icon("file"),
    element("span", { className: "what" }, element("b", { title }, title), element("small", {}, facts)),
  );
}

// An artifact may have been deleted since.
const thumbnail = (id) => element("img", { loading: "lazy", alt: "", src: fileAddress(id, { inline: true }), onerror: ({ target }) => target.replaceWith(icon("file")) });
