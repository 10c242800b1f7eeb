// The asks that wait for this person. None moves once it is shown, or a tap could land on another's Allow.

import { unsentAnswer } from "../card-answers.js";
import * as ask from "../entries/ask.js";
import { byId, element, now, say } from "../page.js";

const AT_FIRST = 5;
const shown = new Map(); // ask id → its node
let room = AT_FIRST;
let latest = [];

export function drawNeeds(needs, more) {
  latest = [needs, more];
  const open = new Set(needs.map((need) => need.ask.id));
  for (const [id, node] of shown) if (!open.has(id)) end(id, node);
  for (const { session_id: id, title, ask: entry } of needs) {
    if (!shown.has(entry.id)) {
      if (shown.size >= room) continue;
      const link = element("a", { href: `/sessions/${id}` }, title || say("untitled"));
      shown.set(entry.id, byId("needs").appendChild(element("div", { className: "need" }, link, ask.create(entry, { id }))));
    }
    ask.draw(shown.get(entry.id).lastChild, entry, {});
  }
  const others = needs.length - shown.size;
  Object.assign(byId("other-needs"), { hidden: !others, textContent: say("more_asks", { count: others }) });
  Object.assign(byId("need-count"), { hidden: !needs.length, textContent: needs.length });
  byId("no-needs").hidden = byId("needs").childElementCount > 0;
  byId("more-needs").hidden = !more;
}

function end(id, node) {
  const card = node.lastChild;
  card.style.minHeight = `${card.offsetHeight}px`;
  Object.assign(card.dataset, { kind: "settled", tone: "plain" });
  card.replaceChildren(element("h2", {}, say("ask_ended")), card.querySelector(".body"));
  card.lastChild.lastElementChild.remove(); // how to answer it
  card.append(unsentAnswer(card, { isAnswered: now() < card.expires }) ?? "");
  shown.delete(id);
}

byId("other-needs").addEventListener("click", () => {
  room = Infinity;
  drawNeeds(...latest);
});
