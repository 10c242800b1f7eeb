// What the agent says between its calls, or is writing now.

import { markup } from "../markup.js";
import { element, say } from "../page.js";

export const create = ({ type }) => element("div", { className: `body said ${type}`, ariaBusy: type === "stream" });

export function draw(node, { html, agent }) {
  node.replaceChildren(agent ? element("p", { className: "hint" }, say("remote_agent", { name: agent })) : "", markup(html));
}
