import { askFirst } from "./form-dialog.js";
import { moment } from "./formats.js";
import { onSubmit } from "./forms.js";
import { api, byId, drawList, element, kept, redraw, report, say, showProblem, toast } from "./page.js";
import { keepTyped } from "./typing.js";

const WRITING_MS = 2000;
const incident = Number(byId("postmortem").dataset.number);
const UNSAVED = `edits:postmortem:${incident}`;
const [editor, source, newItem] = ["editor", "source", "new-item"].map(byId);
const forgets = ["text", "owner"].map((name) => keepTyped(newItem.elements[name], `action:${incident}:${name}`));

let view;
let base = null; // the version that is being edited
let latest = 0;
let timer;

async function load() {
  clearTimeout(timer);
  const mine = ++latest;
  const found = await api("postmortem/get", { incident });
  if (mine !== latest) return;
  view = found;
  if (view.is_writing) timer = setTimeout(() => load().catch(report), WRITING_MS);
  draw();
}

function draw() {
  const isEditing = base !== null;
  const current = view.versions.find((each) => each.incident === view.incident);
  const lines = [current ? describe(current) : say("postmortem_none"), view.is_writing ? say("postmortem_writing") : view.is_stale && say("postmortem_stale")];
  byId("standing").textContent = lines.filter(Boolean).join(" · ");
  byId("edit").hidden = isEditing || !current || !view.may_edit;
  byId("edit").disabled = view.is_writing;
  byId("redraft").hidden = isEditing || view.is_writing || (current?.editor && !view.may_edit);
  byId("redraft").textContent = say(current ? "postmortem_redraft" : "postmortem_draft");
  byId("download").hidden = byId("document").hidden = isEditing || !current;
  editor.hidden = !isEditing;
  // Sitrep rendered it from Markdown, and it holds no markup of anyone's.
  redraw(byId("document"), view.html, () => [element("div", { className: "body", innerHTML: view.html })]);
  drawList(byId("items"), view.items, (item) => item.item_id, itemRow, drawItem);
  byId("no-items").hidden = view.items.length;
  newItem.hidden = !view.may_edit;
  redraw(byId("members"), view.members, () => view.members.map((value) => element("option", { value })));
  const earlier = view.versions.filter((each) => each !== current);
  redraw(byId("versions"), earlier, () => earlier.map(versionRow));
  byId("history").hidden = !earlier.length;
  byId("postmortem").hidden = false;
}

function describe({ version, editor, at }) {
  return say(editor ? "postmortem_edited" : "postmortem_drafted", { version, name: editor, at: moment(at) });
}

function versionRow(each) {
  const href = `/incidents/${each.incident}/postmortem.md?version=${each.version}`;
  return element("a", { className: "row", href, download: "" }, `INC-${each.incident} · ${describe(each)}`);
}

function itemRow(item) {
  const owner = element("input", { ariaLabel: `#${item.item_id} ${say("item_owner")}`, autocomplete: "off" });
  owner.setAttribute("list", "members");
  const options = ["open", "done", "dropped"].map((value) => element("option", { value }, say(`item_${value}`)));
  const state = element("select", { ariaLabel: `#${item.item_id} ${say("item_state")}` }, ...options);
  for (const [name, field] of Object.entries({ owner, state })) {
    field.addEventListener("change", async () => {
      await api("action-item/update", { item_id: item.item_id, [name]: field.value }).then(() => toast(say("postmortem_saved")), report);
      await load().catch(report);
    });
  }
  return element("div", { className: "item" }, element("p", {}, element("b", {}, `#${item.item_id} `), item.text), owner, state, element("small"));
}

function drawItem(node, item) {
  const [, owner, state, changed] = node.children;
  if (document.activeElement !== owner) owner.value = item.owner;
  node.dataset.state = state.value = item.state;
  owner.disabled = state.disabled = !item.may_change;
  changed.textContent = `${item.changed_by} · ${moment(item.changed_at)}`;
}

function edit(version, text) {
  base = version;
  source.value = text;
  showConflict(false);
  showProblem(byId("not-saved"));
  draw();
  source.setSelectionRange(0, 0);
  source.focus();
}

function stopEditing() {
  base = null;
  kept.set(UNSAVED, null);
  draw();
  byId("edit").focus();
}

function showConflict(isShown) {
  byId("theirs").hidden = byId("save-over").hidden = !isShown;
  byId("theirs").lastElementChild.textContent = view.text;
  byId("save-over").value = view.version; // only what was shown can be saved over
}

async function save(version) {
  if (editor.ariaBusy) return;
  editor.ariaBusy = source.readOnly = true;
  try {
    await api("postmortem/save", { incident, version, text: source.value });
    await load();
    stopEditing();
    toast(say("postmortem_saved"));
  } catch (error) {
    showProblem(byId("not-saved"), error.message);
    if (error.code === "changed") await load().then(() => showConflict(true), report);
  }
  editor.ariaBusy = source.readOnly = null;
}

byId("edit").addEventListener("click", () => edit(view.version, view.text));
source.addEventListener("input", () => kept.set(UNSAVED, { base, text: source.value }));
addEventListener("beforeunload", (event) => kept.get(UNSAVED) && event.preventDefault());
editor.addEventListener("submit", (event) => {
  event.preventDefault();
  save(base);
});
byId("save-over").addEventListener("click", (event) => save(Number(event.target.value)));
byId("discard").addEventListener("click", () => {
  if (kept.get(UNSAVED)) askFirst({ title: say("postmortem_discard"), label: say("postmortem_discard_them"), done: stopEditing });
  else stopEditing();
});

byId("redraft").addEventListener("click", () => {
  const { version } = view;
  async function submit() {
    await api("postmortem/draft", { incident, version }).then((made) => made.version === version && toast(say("postmortem_current")), report);
    await load().catch(report);
  }
  const isEdited = view.versions.find((each) => each.incident === view.incident)?.editor;
  if (isEdited) askFirst({ title: say("postmortem_replace", { version }), label: say("postmortem_redraft"), submit });
  else submit();
});

onSubmit(newItem, async () => {
  const { text, owner } = newItem.elements;
  await api("action-item/add", { incident, text: text.value, owner: owner.value });
  newItem.reset();
  text.focus();
  await load();
});

load().then(() => {
  const unsaved = kept.get(UNSAVED);
  if (unsaved) edit(unsaved.base, unsaved.text);
}, report);
