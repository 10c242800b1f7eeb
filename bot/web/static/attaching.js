// The files and folders in the box: chosen, pasted or dropped. They are uploaded when their message is sent.

import { dropped, picked, topOf } from "./folders.js";
import { size } from "./formats.js";
import { byId, call, element, icon, iconButton, kept, say } from "./page.js";

const UPLOAD_MS = 330_000;
const MB = 2 ** 20;
const form = byId("composer");
const limits = JSON.parse(form.dataset.fileLimits);
const storageKey = `files:${location.pathname}`;
let files = []; // { name, size, blob }, with { id, session } once it is uploaded. In a folder, its name is its path.
let uploading = null;

export const attached = () => files;

/** Also those of a message that was not sent, which have no `blob`. */
export function attach(offered, problems = []) {
  for (const file of offered) {
    const reason = obstacle(file);
    if (reason) problems.push(say("not_attached", { name: file.name, reason }));
    else files = [...files, file];
  }
  changed(problems);
}

/** One with too many files is refused whole, since any part of it would be a guess. */
function attachFolder({ name, files: inside, ignored }, problems) {
  const refuse = (reason) => problems.push(say("not_attached", { name, reason }));
  if (inside.length > limits.folder) return refuse(say("folder_too_full", { count: limits.folder }));
  if (chips().length >= limits.count) return refuse(say("too_many_files", limits));
  let top = name;
  for (let number = 2; files.some((file) => topOf(file) === top); number++) top = `${name} (${number})`;
  if (!inside.length) refuse(say("folder_empty"));
  attach(inside.map(({ path, blob }) => ({ name: `${top}/${path}`, size: blob?.size, blob })), problems);
  if (ignored.length) problems.push(say("folder_ignored", { name, names: ignored.slice(0, 5).join(", ") + (ignored.length > 5 ? ", …" : "") }));
}

function attachAll(loose, folders) {
  const problems = [];
  attach(loose.map((blob) => ({ name: blob.name || "file", size: blob.size, blob })), problems);
  for (const folder of folders) attachFolder(folder, problems);
  changed(problems);
  byId("text").focus();
}

export function detach(gone) {
  files = files.filter((file) => !gone.includes(file));
  changed();
}

/** Returns their ids in that session. If one fails, they all stay in the box. */
export async function upload(wanted, session) {
  try {
    for (uploading of wanted.filter((file) => file.session !== session)) {
      changed();
      const parts = uploading.name.split("/");
      const query = new URLSearchParams({ session_id: session, folder: parts.slice(0, -1).join("/"), name: parts.at(-1) });
      const { file_id } = await call(`/safari/session/file/upload?${query}`, uploading.blob, { ms: UPLOAD_MS });
      Object.assign(uploading, { id: file_id, session });
    }
    return wanted.map(({ id }) => id);
  } catch (error) {
    throw Object.assign(new Error(say("not_uploaded", { name: uploading.name, reason: error.message })), { code: "not_uploaded" });
  } finally {
    uploading = null;
    changed();
  }
}

export function showProblems(lines) {
  byId("file-problem").hidden = !lines.length;
  byId("file-problem").replaceChildren(...lines.map((line) => element("div", {}, line)));
}

function obstacle(file) {
  if (file.size === undefined) return say("file_unreadable");
  if (file.name.lastIndexOf("/") > limits.path) return say("path_too_long");
  if (!file.size) return say("file_empty");
  if (file.size > limits.each) return say("file_too_large", { size: limits.each / MB });
  if (chips([...files, file]).length > limits.count) return say("too_many_files", limits);
  const total = files.reduce((sum, each) => sum + each.size, file.size);
  return total > limits.total ? say("files_too_large", { size: limits.total / MB }) : "";
}

/** The files of each attachment: one alone, or those of a folder. */
function chips(all = files) {
  const groups = new Map();
  for (const file of all) groups.set(topOf(file) || file, [...(groups.get(topOf(file) || file) ?? []), file]);
  return [...groups.values()];
}

const labelOf = ([first]) => (topOf(first) ? `${topOf(first)}/` : first.name);

function changed(problems = []) {
  kept.set(storageKey, files.length && chips().map(labelOf));
  showProblems(problems);
  byId("attached").replaceChildren(...chips().map(chip));
}

function chip(group) {
  const [label, isFolder] = [labelOf(group), topOf(group[0])];
  const remove = iconButton("close", say("remove_reference", { name: label }), () => {
    detach(group);
    byId("text").focus();
  });
  remove.disabled = Boolean(uploading);
  const mark = group.includes(uploading) ? icon("spin", say("uploading")) : icon(isFolder ? "folder" : "file");
  const name = element("span", { className: "gist", title: group.map(({ name }) => name).join("\n") }, label);
  const facts = [isFolder && say("file_count", { count: group.length }), size(group.reduce((sum, file) => sum + file.size, 0))];
  return element("span", { className: "chip" }, mark, name, element("small", {}, facts.filter(Boolean).join(" · ")), remove);
}

async function take(event, { items }) {
  const found = [...items].filter((item) => item.kind === "file" && item.getAsFile());
  if (!found.length) return;
  event.preventDefault();
  // The items can be read only until this event has been handled.
  const entries = found.map((item) => item.webkitGetAsEntry());
  const loose = found.filter((_, index) => !entries[index]?.isDirectory).map((item) => item.getAsFile());
  const folders = entries.filter((entry) => entry?.isDirectory).map((entry) => dropped(entry, limits.folder));
  attachAll(loose, folders.length ? await Promise.all(folders) : []);
}

byId("attach").addEventListener("click", () => byId("chooser").click());
byId("chooser").addEventListener("change", ({ target }) => {
  attachAll([...target.files], []);
  target.value = "";
});
byId("attach-folder").addEventListener("click", () => byId("folder-chooser").click());
byId("folder-chooser").addEventListener("change", ({ target }) => {
  if (target.files.length) attachAll([], [picked([...target.files])]);
  target.value = "";
});
byId("text").addEventListener("paste", (event) => {
  // Cells copied from a spreadsheet come as text and as a picture of it.
  const { types } = event.clipboardData;
  if (!(types.includes("text/plain") && types.includes("text/html"))) take(event, event.clipboardData);
});

// Anywhere on the page, or a near miss would make the browser leave it for the file.
addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  if (form.offsetParent) form.classList.add("dropping");
  else event.dataTransfer.dropEffect = "none";
});
addEventListener("dragleave", () => form.classList.remove("dropping"));
addEventListener("drop", (event) => {
  form.classList.remove("dropping");
  take(event, event.dataTransfer);
});

const lost = kept.get(storageKey);
changed(lost ? [say("attach_again", { names: lost.join(", ") })] : []);
