// A tool call, with its input and output.

import { clock } from "../formats.js";
import { copyButton } from "../markup.js";
import { badge, element, icon, say } from "../page.js";
import { drawDrafting } from "./drafting.js";
import { publishedTile } from "./files.js";
import { drawFolded, folded, gist } from "./folded.js";
import { taskRow } from "./task.js";

const TONES = { error: "bad", unknown: "attention", waiting: "attention" };
const ICONS = { ok: "check", running: "spin" };

export const create = () => element("div", { className: "tool" }, folded(""), element("div"));

export function draw(node, entry, view) {
  const { name, status, ref } = entry;
  const label = say(`tool_${status}`);
  const summary = [
    element("b", {}, name),
    gist(gistOf(entry)),
    ref && element("span", { className: "ref" }, `T${ref}`),
    ICONS[status] ? icon(ICONS[status], label) : badge(label, TONES[status]),
  ];
  node.dataset.status = status;
  node.hidden = name === "write_todos" && status === "ok"; // the plan shows it
  drawFolded(node.firstChild, summary, particulars(entry));
  if (name === "statuspage_draft") drawDrafting(node.lastChild, entry);
  if (entry.artifact) node.lastChild.replaceChildren(publishedTile(entry.artifact, view));
  if (entry.task_id) {
    const { title, description, command } = argumentsOf(entry) ?? {};
    node.firstChild.hidden = true; // the task's detail has all that
    node.lastChild.replaceChildren(taskRow(entry, title ?? description ?? command ?? name));
  }
}

export function particulars(entry) {
  const { input, output, environment, at } = entry;
  const given = argumentsOf(entry);
  const values = Object.values(given ?? {});
  const shown = values.length === 1 && typeof values[0] === "string" ? values[0] : given ? JSON.stringify(given, null, 2) : input;
  const when = clock(at, { second: "2-digit" });
  const { command, ...others } = given ?? {};
  const isSplit = commandOf(entry) && values.length > 1;
  return [
    ...(isSplit ? block(say("command"), command) : []),
    ...block(say("input"), isSplit ? JSON.stringify(others, null, 2) : shown || "{}"),
    ...(output === null ? [] : block(say("output"), output)),
    element("p", { className: "hint" }, environment && `${say("ran_in", entry)} · `, when),
  ];
}

export function block(label, text) {
  return [element("h3", {}, label), element("div", { className: "code" }, element("pre", { tabIndex: 0 }, text), copyButton(text))];
}

export const gistOf = (entry) => commandOf(entry) ?? Object.values(argumentsOf(entry) ?? {}).filter((value) => typeof value !== "object").join("  ");

function commandOf(entry) {
  const command = argumentsOf(entry)?.command;
  return ["bash", "monitor"].includes(entry.name) && command && typeof command === "string" ? command : null;
}

export function argumentsOf({ input }) {
  try {
    const parsed = JSON.parse(input);
    return typeof parsed === "object" ? parsed : null;
  } catch {
    return null; // the model wrote something else, which is shown as it is
  }
}
