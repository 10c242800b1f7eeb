// The conversation's entries. They are merged by id, so a repeat changes nothing.

import kinds from "../entries/kinds.js";
import { arrange, byId, report } from "../page.js";
import { keepingPlace, reveal } from "./scrolling.js";
import { grouped } from "./tool-groups.js";
import { act, onUpdate, view } from "./view.js";

const list = byId("entries");
const shown = new Map(); // id → { entry, node }
let before = null; // gives the page before those shown
let resets = 0;

function merge(entries) {
  for (const entry of entries) {
    const [kind, known] = [kinds[entry.type], shown.get(entry.id)];
    if (["stream", "progress"].includes(entry.type) && !entry.content) shown.delete(entry.id);
    else if (kind && !(known?.entry.seq > entry.seq) && JSON.stringify(known?.entry) !== JSON.stringify(entry)) {
      const node = known?.node ?? kind.create(entry, view);
      kind.draw(node, entry, view);
      shown.set(entry.id, { entry, node });
    }
  }
  const ordered = [...shown.values()].sort(({ entry: a }, { entry: b }) => a.at - b.at || a.place - b.place);
  arrange(list, grouped(ordered));
  byId("earlier").hidden = !before;
}

async function showEarlier() {
  const asked = [resets, before].join();
  const page = await act("session/history", { before });
  if (asked !== [resets, before].join()) return;
  before = page.before;
  keepingPlace(list.firstElementChild, () => merge(page.entries));
}

/** A fork's line links to the turn that it was made from, and a push to its ask. */
async function showLinked() {
  const [, kind, id] = location.hash.match(/^#(turn|ask)=(\w+)/) ?? [];
  const isLinked = (entry) => (kind === "ask" ? entry.ask_id === id : entry.invocation_id === id && entry.type === "answer");
  const find = () => [...shown.values()].findLast(({ entry }) => isLinked(entry));
  if (!id) return;
  while (!find() && before) await showEarlier();
  if (find()) reveal(find().node);
}

onUpdate((update) => {
  if (update.reset) {
    const staying = new Set(update.entries.map(({ id }) => id));
    for (const id of shown.keys()) if (!staying.has(id)) shown.delete(id);
    before = update.before;
    resets += 1;
  }
  merge(update.entries);
  byId("working").hidden = update.session.state !== "running";
  if (!("loaded" in list.dataset)) showLinked().catch(report);
  list.dataset.loaded = "";
});

addEventListener("hashchange", () => showLinked().catch(report));
byId("earlier").addEventListener("click", () => showEarlier().catch(report));
