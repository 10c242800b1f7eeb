// A list of incidents.

import { age, incidentName } from "../formats.js";
import { badge, byId, drawList, element, redraw, say } from "../page.js";

export function drawIncidents(incidents, more, unrouted) {
  const create = ({ number }) => element("a", { className: "row", href: `/incidents/${number}` });
  drawList(byId("incidents"), incidents, ({ number }) => number, create, drawRow);
  byId("no-incidents").hidden = incidents.length > 0;
  byId("more-incidents").hidden = !more;
  Object.assign(byId("to-unrouted"), { hidden: !unrouted, textContent: say("unrouted_alerts", { count: unrouted }) });
}

function drawRow(row, incident) {
  const { number, title, subject, held_back, state_line, team, tone, opened_at } = incident;
  row.dataset.tone = tone;
  redraw(row, [incident, age(opened_at)], () => [
    element(
      "span",
      { className: "what" },
      element("b", {}, `${incidentName(number)} · ${title}`),
      subject && element("span", { className: "subject" }, subject),
      element("small", {}, state_line),
      held_back && badge(say("held_back"), "attention"),
    ),
    element("span", { className: "aside" }, team && badge(team), element("small", {}, age(opened_at))),
  ]);
}
