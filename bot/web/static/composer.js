// The box that a message is written in, and the incidents that it refers to. Both outlast a reload.

import { attached } from "./attaching.js";
import { incidentName } from "./formats.js";
import { api, byId, element, excess, iconButton, kept, say, toast } from "./page.js";
import { suggest } from "./suggestions.js";
import { grow, isSendKey } from "./typing.js";

const MOST_REFERENCES = 5;
const form = byId("composer");
const box = byId("text");
const draftKey = (path = location.pathname) => `draft:${path}`;
const commands = JSON.parse(form.dataset.commands);
let incidents = [];

export const written = () => ({ content: box.value, incidents });

export function write({ content = "", incidents: numbers = [] } = {}) {
  box.value = content;
  incidents = numbers;
  drawReferences();
  changed();
}

/** Puts text in the box as if it had been typed. */
export function fill(message) {
  write(message);
  box.focus();
  box.dispatchEvent(new Event("input"));
}

const joined = (...messages) => ({
  content: messages.map((each) => each?.content).filter(Boolean).join("\n"),
  incidents: [...new Set(messages.flatMap((each) => each?.incidents ?? []))].slice(0, MOST_REFERENCES),
});

/** Puts it below what the box holds. */
export const add = (message) => fill(joined(written(), message));

/** Goes to another page, with what the box holds and these messages in that page's box. */
export function moveTo(path, messages = [], query = "") {
  kept.set(draftKey(path), joined(kept.get(draftKey(path)), ...messages, written()));
  write();
  location.replace(path + query);
}

/** The message, or nothing if there is none that can be sent. */
export function checked() {
  box.focus();
  const problem = excess(box.value, Number(form.dataset.mostChars));
  if (problem) toast(problem);
  return (box.value.trim() || attached().length) && !problem ? { content: box.value.trim(), incidents } : null;
}

export function isCommand(text) {
  const word = text.normalize("NFKC").toLowerCase().split(/\s/)[0];
  return commands.some(([usage]) => usage.split(" ")[0] === word);
}

export function onSend(send) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const message = !box.readOnly && checked();
    if (message) send(message);
  });
}

/** Nothing can be typed or sent meanwhile. */
export async function holding(work) {
  byId("send").disabled = box.readOnly = true;
  try {
    return await work();
  } finally {
    byId("send").disabled = box.readOnly = false;
  }
}

export function focus() {
  // On a phone, the keyboard would cover half of the page.
  if (matchMedia("(pointer: fine)").matches) box.focus();
}

function changed() {
  grow(box);
  kept.set(draftKey(), (box.value || incidents.length) && written());
}

function refer(number) {
  if (incidents.includes(number)) return;
  if (incidents.length >= MOST_REFERENCES) return toast(say("most_references", { count: MOST_REFERENCES }));
  incidents = [...incidents, number];
  drawReferences();
}

function drawReferences() {
  const chips = incidents.map((number) => {
    const name = incidentName(number);
    const remove = () => fill({ content: box.value, incidents: incidents.filter((other) => other !== number) });
    const link = element("a", { href: `/incidents/${number}`, target: "_blank" }, name);
    return element("span", { className: "chip" }, link, iconButton("close", say("remove_reference", { name }), remove));
  });
  byId("references").replaceChildren(...chips);
}

async function skills() {
  const where = { session_id: byId("session")?.dataset.id, team: form.elements.team?.value || null };
  return Object.entries((await api("console/skills", where)).skills).map(([name, line]) => [`/${name}`, line]);
}

suggest(box, commands, skills, refer);
box.addEventListener("input", changed);
box.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || !isSendKey(event)) return;
  event.preventDefault();
  form.requestSubmit();
});
write(kept.get(draftKey()) ?? {});
