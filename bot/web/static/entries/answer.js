// How a turn ended.

import { draftCard } from "../draft-card.js";
import { clock, duration, tokens } from "../formats.js";
import { copyButton, markup } from "../markup.js";
import { api, badge, button, element, iconButton, once, report, say, toast } from "../page.js";

const TONES = { failed: "bad", capped: "attention" };

export const create = () => element("div", { className: "answer said" });

export function draw(node, entry, view) {
  const { outcome, usage, seconds } = entry;
  const facts = [duration(Math.max(1, seconds)), usage.input_tokens && tokens(usage)].filter(Boolean);
  const fork = ["answered", "capped"].includes(outcome) && !view.session.parent_session_id && iconButton("fork", say("fork_here"), () => view.fork(entry.invocation_id));
  node.replaceChildren(
    element("div", { className: "drafts" }, ...entry.draft_ids.map((id) => draftCard(id, { readOnly: view.readOnly }))),
    element("div", { className: "body" }, markup(entry.html)),
    element("div", { className: "buttons" }, ...(view.readOnly ? [] : entry.buttons).map(({ label, action }) => button(label, () => press(view.id, action)))),
    element(
      "div",
      { className: "meta" },
      outcome !== "answered" && badge(say(`outcome_${outcome}`), TONES[outcome]),
      element("span", {}, clock(entry.at), ` · ${facts.join(" · ")}`),
      element("span", { className: "actions" }, copyButton(entry.content), fork),
    ),
  );
}

function press(session_id, action) {
  once("press", { session_id, action }, (body) => api("session/press", body)).then(({ notice }) => toast(notice), report);
}
