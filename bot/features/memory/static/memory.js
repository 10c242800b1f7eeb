import { askFirst } from "./form-dialog.js";
import { day } from "./formats.js";
import { onSubmit } from "./forms.js";
import { api, badge, button, byId, debounced, element, isComposing, report, say, toast } from "./page.js";
import { hasTyped, keepTyped } from "./typing.js";

const TONES = { person: "attention", team: "working", everyone: "plain" };
const [search, scope, list, count, more] = ["note-search", "note-scope", "notes", "note-count", "more-notes"].map(byId);

let found = { total: 0 };
let latest = 0;

async function load(skip = 0) {
  const mine = ++latest;
  const page = await api("memory/list", { search: search.value, scope: scope.value || null, skip });
  if (mine !== latest) return;
  found = page;
  const rows = page.notes.map(row);
  if (skip) list.append(...rows);
  else list.replaceChildren(...rows);
  if (skip) rows[0]?.focus();
  drawCount();
}

function drawCount() {
  const none = search.value || scope.value ? "no_matching_notes" : "no_notes";
  const key = !found.total ? none : found.has_every_word ? "note_count" : "note_count_partly";
  count.textContent = say(key, { total: found.total.toLocaleString() });
  more.hidden = list.childElementCount >= found.total;
}

function row(note) {
  const node = element("article", { className: "note", tabIndex: -1, ariaLabel: `#${note.note_id}` });
  (note.may_change && hasTyped(`note:${note.note_id}`) ? edit : show)(node, note);
  return node;
}

function heading(note, ...rest) {
  const whose = badge(note.team ?? say(`note_${note.scope}`), TONES[note.scope]);
  return element("header", {}, element("b", {}, `#${note.note_id}`), whose, ...rest);
}

/** Returns its buttons. */
function show(node, note) {
  const buttons = [button(say("note_edit"), () => edit(node, note), "quiet"), button(say("note_forget"), () => forget(node, note), "quiet")];
  const facts = [
    note.author,
    day(note.created_at),
    note.session_id ? element("a", { href: `/sessions/${note.session_id}` }, note.source) : note.source,
    note.approver && say("note_approved", { name: note.approver }),
    note.editor && say("note_edited", { name: note.editor, day: day(note.edited_at) }),
  ].filter(Boolean);
  node.replaceChildren(
    heading(note, note.may_change && element("div", { className: "buttons" }, ...buttons)),
    element("p", {}, note.text),
    element("small", {}, ...facts.flatMap((fact, place) => (place ? [" · ", fact] : [fact]))),
  );
  return buttons;
}

function edit(node, note) {
  const text = element("textarea", { value: note.text, rows: 5, ariaLabel: say("note_text") });
  const forgetTyped = keepTyped(text, `note:${note.note_id}`);
  const end = (saved = note) => {
    forgetTyped();
    show(node, saved)[0].focus();
  };
  async function save() {
    const saved = await api("memory/edit", { note_id: note.note_id, text: text.value, old_text: note.text });
    end(saved);
    toast(say("note_saved"));
  }
  const problem = element("p", { className: "problem", role: "alert", hidden: true });
  const buttons = [element("button", { className: "primary" }, say("note_save")), button(say("cancel"), () => end())];
  const form = element("form", {}, text, problem, element("div", { className: "buttons" }, ...buttons));
  form.addEventListener("keydown", (event) => event.key === "Escape" && !isComposing(event) && end());
  onSubmit(form, save);
  node.replaceChildren(heading(note), form);
  text.focus();
}

function forget(node, { note_id, text }) {
  function done() {
    (node.nextElementSibling ?? node.previousElementSibling ?? search).focus();
    node.remove();
    found.total -= 1;
    drawCount();
    toast(say("note_forgotten"));
  }
  const submit = () => api("memory/forget", { note_id });
  askFirst({ title: say("note_forget_sure"), hint: text, label: say("note_forget"), submit, done });
}

const reload = () => load().catch(report);
search.addEventListener("input", debounced(reload));
scope.addEventListener("change", reload);
more.addEventListener("click", () => load(list.childElementCount).catch(report));
reload();
