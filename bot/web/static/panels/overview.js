// An incident's facts, what moved, its chart and all findings: beside the conversation or, on a phone, in its place.

import { drawCard, newCard } from "../card.js";
import { moveTo } from "../composer.js";
import { incidentName } from "../formats.js";
import { markup } from "../markup.js";
import { byId, call, element, redraw, say } from "../page.js";
import { takeUnsent } from "../session/outgoing.js";
import { onUpdate, view } from "../session/view.js";

const panel = byId("overview");

function showPane(name) {
  byId("panes").dataset.pane = name;
  for (const tab of byId("tabs").children) tab.ariaPressed = tab.value === name;
}

function pin(holder, card) {
  if (!card) return;
  drawCard(holder.firstChild ?? holder.appendChild(newCard(view.id)), card);
  // The same card in a chat links to this page.
  const self = [...holder.querySelectorAll("a")].find((link) => link.getAttribute("href") === panel.dataset.address);
  if (self?.nextSibling?.textContent === " · ") self.nextSibling.remove();
  if (self) (self.parentNode.childNodes.length > 1 ? self : self.parentNode).remove();
}

let findingsAt = null;

async function showFindings({ number, diagnosed_at: at }) {
  if (at === findingsAt) return;
  findingsAt = at;
  const found = await call(`/incidents/${number}/findings.json`).catch(() => null);
  if (at !== findingsAt) return; // newer ones are on their way
  if (!found) return (findingsAt = null); // the next update tries again
  byId("findings").querySelector(".body").replaceChildren(markup(found.html));
  byId("findings").hidden = false;
}

function mergedLine(number) {
  const link = element("a", { href: `/incidents/${number}/conversation` }, say("its_conversation"));
  return element("p", { className: "hint" }, say("was_merged", { name: incidentName(number) }), " ", link);
}

onUpdate(({ incident, session }) => {
  if (!incident) return;
  if (byId("merged")) redraw(byId("merged"), incident.merged, () => incident.merged.map(mergedLine));
  if (byId("merged-into")) return; // the reader came for what was said before the merge
  // A merged incident goes on in the other's session. A session that has become an incident has another page.
  if (incident.merged_into) return moveTo(`/incidents/${incident.merged_into}`, takeUnsent(), `?merged=${incident.number}`);
  if (!panel) return moveTo(`/incidents/${incident.number}`);
  byId("held-back").hidden = !incident.held_back;
  pin(byId("facts"), incident.facts);
  pin(byId("moved"), incident.moved);
  showFindings(incident);
  const chart = byId("chart");
  chart.hidden = !incident.chart_url;
  if (incident.chart_url && chart.getAttribute("href") !== incident.chart_url) chart.href = chart.firstChild.src = incident.chart_url;
  byId("asking").hidden = session.state !== "waiting";
  byId("news").hidden = session.state === "waiting" || !session.unread;
});

if (panel) {
  for (const tab of byId("tabs").children) tab.addEventListener("click", () => showPane(tab.value));
  const linksToAsk = () => location.hash.startsWith("#ask=");
  showPane(linksToAsk() ? "conversation" : "overview");
  addEventListener("hashchange", () => linksToAsk() && showPane("conversation"));
}
