// The drafts that wait for review, and the way to each status page.

import { age } from "../formats.js";
import { badge, byId, drawList, element, redraw, say } from "../page.js";

export function drawStatusPages({ status_pages: pages, drafts, more_drafts: more }) {
  const list = byId("status-pages");
  list.parentNode.hidden = !pages.length;
  drawList(list, [...drafts, ...pages], ({ path }) => path, ({ path }) => element("a", { className: "row", href: path }), drawRow);
  byId("more-drafts").hidden = !more;
}

function drawRow(row, { name, title, status, page, created_at }) {
  const facts = name ? say("public_page") : `${page} · ${status} · ${age(created_at)}`;
  row.dataset.tone = name ? "plain" : "attention";
  redraw(row, [name, facts], () => [
    element("span", { className: "what" }, element("b", {}, name ?? title), element("small", {}, facts)),
    !name && badge(say("to_review"), "attention"),
  ]);
}
