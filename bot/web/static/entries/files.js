// The files that came with a message, and why the agent did not get one.

import { topOf } from "../folders.js";
import { size } from "../formats.js";
import { element, icon, say } from "../page.js";
import { fileAddress } from "../session/view.js";

export const create = () => element("div", { className: "files" });

export function draw(node, { files }, view) {
  const [tiles, folders] = [[], new Map()];
  for (const file of files) {
    // One that the agent did not get stays in sight.
    const top = !file.reason && topOf(file);
    if (top) folders.set(top, [...(folders.get(top) ?? []), file]);
    else tiles.push(attachment(file, view));
  }
  node.replaceChildren(...[...folders].map(([name, inside]) => folder(name, inside, view)), ...tiles);
}

function folder(name, inside, view) {
  const facts = `${say("file_count", { count: inside.length })} · ${size(inside.reduce((sum, file) => sum + file.size, 0))}`;
  const what = element("span", { className: "what" }, element("b", { title: name }, `${name}/`), element("small", {}, facts));
  const tiles = inside.map((file) => attachment({ ...file, name: file.name.slice(name.length + 1) }, view));
  return element("details", { className: "attached-folder" }, element("summary", { className: "tile" }, icon("folder"), what), element("div", { className: "files" }, ...tiles));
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

/** The tile that stays in the conversation, which follows a rename or a deletion. */
export function publishedTile(artifact, view) {
  const holder = element("div", { className: "published" }, artifactTile(artifact, view));
  let shown = artifact;
  holder.follow = (artifacts) => {
    const now = artifacts.find(({ id }) => id === artifact.id);
    if (now?.title === shown?.title && now?.name === shown?.name) return;
    holder.replaceChildren(artifactTile((shown = now) ?? artifact, view));
    if (now) return;
    holder.firstChild.disabled = true;
    holder.querySelector("small").textContent = say("artifact_gone");
  };
  view.refreshArtifacts?.();
  return holder;
}

// An artifact may have been deleted since.
const thumbnail = (id) => element("img", { loading: "lazy", alt: "", src: fileAddress(id, { inline: true }), onerror: ({ target }) => target.replaceWith(icon("file")) });
