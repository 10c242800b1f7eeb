// How each platform, environment, remote agent and MCP server stands.

import { badge, element, redraw, say } from "../page.js";

export const drawParts = (list, parts) => redraw(list, parts, () => parts.map(row));

function row({ name, kind, up, detail, team }) {
  const facts = [kind !== "platform" && kind !== name && kind, team, detail].filter(Boolean).join(" · ");
  const what = element("span", { className: "what inline" }, element("b", {}, name), element("small", {}, facts));
  return element("div", { className: "row" }, what, badge(say(up ? "up" : "down"), up ? "good" : "bad"));
}

const TONES = { ready: "good", unreachable: "bad", incompatible: "bad" };

export function drawServices(list, services) {
  list.parentNode.hidden = !services.length;
  redraw(list, services, () => services.map(service));
}

function service({ name, state, detail, team, grant_path }) {
  const facts = element("small", {}, [team, detail].filter(Boolean).join(" · "));
  const access = grant_path && element("small", {}, element("a", { href: grant_path }, say("your_access")));
  const what = element("span", { className: "what inline" }, element("b", {}, name), facts);
  return element("div", { className: "row" }, what, access, badge(say(`service_${state}`), TONES[state]));
}
