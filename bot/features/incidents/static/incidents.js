import { age } from "./formats.js";
import { api, byId, debounced, element, poll, redraw, say } from "./page.js";
import { drawIncidents } from "./panels/incidents.js";

const POLL_MS = 5000;
const search = byId("search");

function draw({ incidents, more, unrouted, unrouted_count: count }) {
  byId("offline").hidden = true;
  byId("no-incidents").textContent = search.value ? say("no_incidents") : byId("no-incidents").dataset.none;
  drawIncidents(incidents, more, count);
  const list = byId("unrouted");
  const isFirst = !byId("unrouted-count").textContent;
  list.parentNode.hidden = !count;
  byId("unrouted-count").textContent = count;
  byId("more-unrouted").hidden = count === unrouted.length;
  const lines = unrouted.map((each) => ({ ...each, since: each.started_at && age(each.started_at) }));
  redraw(list, lines, () => lines.map(alertRow));
  if (isFirst && location.hash === "#unrouted") list.parentNode.scrollIntoView();
}

function alertRow({ name, labels, severity, since }) {
  const facts = element("small", {}, [severity, labels].filter(Boolean).join(" · "));
  return element("div", { className: "row" }, element("span", { className: "what" }, element("b", {}, name), facts), element("small", {}, since));
}

const refresh = poll(POLL_MS, () => api("incident/list", { search: search.value }), draw, () => (byId("offline").hidden = false));
search.addEventListener("input", debounced(refresh));
