// What a task's rows and its detail share.

import { duration, short } from "./formats.js";
import { badge, element, icon, now, say } from "./page.js";

const TONES = { needs_you: "attention", running: "working", done: "good", hit: "good", expired: "attention", failed: "bad", lost: "bad" };

export const kindOf = ({ kind, agent }) => (agent ? say("remote_agent", { name: agent }) : say(`kind_${kind}`));

export function stateOf({ group, state }) {
  const name = group === "needs_you" ? group : state;
  return badge(say(`task_${name}`), TONES[name]);
}

export function factsOf(task) {
  const { checks, hits, tool_calls, tokens, started_at, ended_at } = task;
  const counts = [
    checks && say("checks", { count: checks }),
    hits && say("hits", { count: hits }),
    tool_calls && say("tool_calls", { count: tool_calls }),
    tokens && say("token_count", { count: short(tokens) }),
  ];
  const time = ended_at ? duration(Math.max(1, ended_at - started_at)) : tick(element("span", { className: "elapsed", since: started_at }));
  return element("small", {}, `${kindOf(task)} · `, time, ...counts.flatMap((each) => (each ? [" · ", element("span", { className: "whole" }, each)] : [])));
}

/** The inside of a row that opens it. */
export function lineOf(task) {
  const title = element("b", { className: task.kind, title: task.title }, task.title);
  return [icon(task.kind), element("span", { className: "what" }, title, factsOf(task)), stateOf(task)];
}

function tick(node) {
  node.textContent = duration(Math.max(1, now() - node.since));
  return node;
}

setInterval(() => document.querySelectorAll(".elapsed").forEach(tick), 1000);
