// The library. Its filters are in the address, so Back and a reload keep them.

import { addressOf, managing, scopeOf } from "./artifact-actions.js";
import { clock, size } from "./formats.js";
import { api, byId, debounced, element, icon, report, say } from "./page.js";

const [form, list, state, more] = ["artifact-filters", "artifacts", "artifact-count", "more-artifacts"].map(byId);
const { search, scope, order, layout } = form.elements;
let latest = 0;

function row(artifact) {
  const link = element("a", { href: `/artifacts/${artifact.id}` });
  function draw() {
    const { title, name, media_type: type, session_title } = artifact;
    const facts = [title !== name && name, size(artifact.size), scopeOf(artifact)].filter(Boolean).join(" · ");
    link.replaceChildren(
      element("span", { className: "thumb" }, type.startsWith("image/") ? element("img", { loading: "lazy", alt: "", src: addressOf(artifact, true) }) : icon("file")),
      element(
        "span",
        { className: "what" },
        element("b", { title }, title),
        element("small", {}, facts),
        element("small", {}, clock(artifact[`${order.value}_at`]), ` · ${session_title || say("untitled")}`),
      ),
    );
  }
  draw();
  const download = element("a", { className: "square", href: addressOf(artifact, false), download: "", title: say("download"), ariaLabel: say("download") }, icon("download"));
  const onDeleted = () => read().then(() => state.focus());
  return element("li", {}, link, element("div", { className: "actions" }, download, ...managing(artifact, draw, onDeleted)));
}

async function read(skip = 0) {
  const mine = ++latest;
  const [kind, team] = scope.value.split(/:(.*)/);
  const found = await api("artifact/list", { search: search.value, scope: kind, team, order: order.value, skip }).catch(report);
  if (mine !== latest || !found) return;
  const rows = found.artifacts.map(row);
  if (skip) list.append(...rows);
  else list.replaceChildren(...rows);
  if (skip) rows[0]?.firstChild.focus();
  more.hidden = list.children.length >= found.total;
  const none = search.value || kind !== "all" ? say("artifact_no_match") : say("artifact_none");
  state.textContent = !found.total ? none : found.has_every_word ? say("artifact_count", found) : say("artifact_count_partly", found);
}

function apply() {
  history.replaceState(null, "", `?${new URLSearchParams(new FormData(form))}`);
  list.dataset.layout = layout.value;
  read();
}

const { teams } = await api("console/me").catch(() => ({ teams: [] }));
scope.append(...teams.map((team) => new Option(team, `team:${team}`)));
for (const [name, value] of new URLSearchParams(location.search)) {
  const control = form.elements[name];
  if (control && (control === search || [...control.options].some((each) => each.value === value))) control.value = value;
}
form.addEventListener("input", debounced(apply));
form.addEventListener("submit", (event) => event.preventDefault());
more.addEventListener("click", () => read(list.children.length));
addEventListener("pageshow", (event) => event.persisted && read());
apply();
