// Reading a folder that was picked or dropped, as { name, files: [{ path, blob }], ignored: [path] }.

const isIgnored = (name) => name.startsWith(".") || name === "node_modules";
const sorted = (folder) => ({ ...folder, files: folder.files.sort((a, b) => a.path.localeCompare(b.path)) });

/** The attached folder that a file is in, if any. */
export const topOf = ({ name }) => (name.includes("/") ? name.split("/")[0] : "");

export function picked(blobs) {
  const [files, ignored] = [[], new Set()];
  for (const blob of blobs) {
    const parts = blob.webkitRelativePath.split("/").slice(1);
    const at = parts.findIndex(isIgnored);
    if (at < 0) files.push({ path: parts.join("/") || blob.name, blob });
    else ignored.add(parts.slice(0, at + 1).join("/"));
  }
  return sorted({ name: blobs[0].webkitRelativePath.split("/")[0] || "folder", files, ignored: [...ignored] });
}

/** It stops once there are more than `most`. What cannot be read has no `blob`. */
export async function dropped(root, most) {
  const [files, ignored] = [[], []];
  async function walk(folder, prefix) {
    const reader = folder.createReader();
    const next = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    for (let entries; (entries = await next()).length; ) {
      for (const entry of entries) {
        const path = prefix + entry.name;
        if (files.length > most) return;
        if (isIgnored(entry.name)) ignored.push(path);
        else if (entry.isDirectory) await walk(entry, `${path}/`).catch(() => files.push({ path }));
        else files.push({ path, blob: await new Promise((resolve) => entry.file(resolve, () => resolve())) });
      }
    }
  }
  await walk(root, "").catch(() => files.push({ path: "" }));
  return sorted({ name: root.name, files, ignored });
}
