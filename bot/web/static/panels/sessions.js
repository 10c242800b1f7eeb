// The session list in the sidebar.

import { toggleArchived } from "../archiving.js";
import { age, incidentName, moment } from "../formats.js";
import { me } from "../me.js";
import { api, badge, byId, debounced, drawList, element, icon, iconButton, kept, poll, redraw, report, say } from "../page.js";

const POLL_MS = 10_000;
const form = byId("finder");
const DEFAULTS = { search: "", scope: "all", status: "active", recent: "all", waiting: false, teams: [] };
let wanted = { ...DEFAULTS, ...kept.get("filter") };
let pages = 1;

export const addressOf = ({ incident, session_id }) => (incident ? `/incidents/${incident}` : `/sessions/${session_id}`);

/** A session that holds only commands is titled by the first, if at all, so its start tells it from the others. */
export function titleOf({ title, incident, created_at }) {
  const name = incident && incidentName(incident);
  if (name && !title.includes(name)) return `${name} · ${title}`;
  return /^(\/[\w-]+)?$/.test(title) ? `${title || say("untitled")} · ${moment(created_at)}` : title;
}

async function read() {
  const found = new Map();
  let cursor = "";
  for (let page = 0; page < pages && cursor !== null; page += 1) {
    const listing = await api("session/list", { ...wanted, cursor });
    for (const session of listing.sessions) found.set(session.session_id, session);
    cursor = listing.next_cursor;
  }
  const hidesArchived = wanted.search.trim() && wanted.status === "active";
  const archived = hidesArchived && (await api("session/list", { ...wanted, status: "archived", limit: 1 })).sessions.length;
  // Pinned ones come with the first page, and belong below a later page's waiting ones.
  return { sessions: [...found.values()].sort((a, b) => !a.open_asks - !b.open_asks), more: cursor !== null, archived };
}

function draw({ sessions, more, archived }) {
  drawList(byId("sessions"), sessions, (session) => session.session_id, newRow, drawRow);
  const isFiltered = JSON.stringify(wanted) !== JSON.stringify(DEFAULTS);
  byId("no-sessions").textContent = sessions.length || archived ? "" : say(isFiltered ? "no_match" : "no_sessions");
  byId("more-sessions").hidden = !more;
  byId("archived-matches").hidden = !archived;
}

export const refresh = poll(POLL_MS, read, draw, (error) => (byId("no-sessions").textContent = error.message));

const refreshSoon = debounced(refresh);

/** For a burst of changes. A closed drawer catches up when it opens. */
export const refreshIfShown = () => form.offsetParent && refreshSoon();

function newRow({ session_id }) {
  const pin = () => api("session/pin", { session_id, pinned: !row.session.pinned }).then(refresh, report);
  const actions = [iconButton("pin", "", pin), iconButton("archive", "", () => toggleArchived(row.session, refresh).catch(report))];
  const row = element("li", {}, element("a"), element("span", { className: "actions" }, ...actions));
  return row;
}

function drawRow(row, session) {
  const [link, { children: [pin, archive] }] = row.children;
  const { pinned, archived, state, unread, team, updated_at, standing_tasks, open_asks, question } = (row.session = session);
  const title = titleOf(session);
  link.href = addressOf(session);
  link.ariaCurrent = link.pathname === location.pathname ? "page" : null;
  link.title = [title, question, team, moment(updated_at)].filter(Boolean).join("\n");
  redraw(link, [title, pinned, archived, state, unread, standing_tasks, open_asks, question, age(updated_at)], () => [
    pinned && icon("pin", say("pinned")),
    archived && icon("archive", say("archived")),
    element("span", { className: "name" }, title),
    standing_tasks && standing(standing_tasks),
    markOf(session),
    question && element("span", { className: "question" }, question),
  ]);
  pin.title = pin.ariaLabel = say(pinned ? "unpin" : "pin");
  archive.title = archive.ariaLabel = say(archived ? "unarchive" : "archive");
}

function standing(count) {
  const label = say("standing_tasks", { count });
  return element("small", { className: "standing", role: "img", title: label, ariaLabel: label }, icon("monitor"), `${count}`);
}

function markOf({ state, unread, updated_at, open_asks }) {
  if (open_asks) return badge(open_asks > 1 ? say("open_asks", { count: open_asks }) : say("waiting"), "attention");
  if (state === "running") return icon("spin", say("running"));
  if (unread) return element("span", { className: "unread", role: "img", ariaLabel: say("unread") });
  return element("small", {}, age(updated_at));
}

function showFilter() {
  byId("filter").classList.toggle("marked", ["scope", "status", "recent", "waiting"].some((name) => wanted[name] !== DEFAULTS[name]));
  byId("filter-teams").hidden = wanted.scope !== "team" || !form.elements.teams;
}

function filterChanged() {
  const values = new FormData(form);
  wanted = { ...DEFAULTS, ...Object.fromEntries(values), waiting: values.has("waiting"), teams: values.getAll("teams") };
  kept.set("filter", wanted);
  pages = 1;
  showFilter();
  refreshSoon();
}

async function offerTeams() {
  const { teams } = await me();
  if (form.elements.teams) return;
  for (const value of teams) {
    const box = element("input", { type: "checkbox", name: "teams", value, checked: wanted.teams.includes(value) });
    byId("filter-teams").append(element("label", { className: "choice" }, box, value));
  }
  showFilter();
}

function showFilters(open) {
  byId("filters").hidden = !open;
  byId("filter").ariaExpanded = open;
  byId("filter").focus();
  if (open) offerTeams().catch(report);
}

for (const name of ["search", "scope", "status", "recent"]) form.elements[name].value = wanted[name];
form.elements.waiting.checked = wanted.waiting;
if (wanted.teams.length) offerTeams().catch(report);
showFilter();
form.addEventListener("input", filterChanged);
form.addEventListener("reset", () => setTimeout(filterChanged));
form.addEventListener("submit", (event) => event.preventDefault());
byId("filter").addEventListener("click", () => showFilters(byId("filters").hidden));
byId("filtered").addEventListener("click", () => showFilters(false));
byId("archived-matches").addEventListener("click", () => {
  form.elements.status.value = "all";
  byId("filter").focus();
  filterChanged();
});
byId("more-sessions").addEventListener("click", () => {
  pages += 1;
  refresh();
});
