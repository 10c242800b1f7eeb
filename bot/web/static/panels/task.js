// One task: what it watches or runs, what came of it, and Stop.

import { block } from "../entries/tool.js";
import { clock, duration } from "../formats.js";
import { copyButton, markup } from "../markup.js";
import { badge, button, byId, element, icon, redraw, report, say } from "../page.js";
import { reveal } from "../session/scrolling.js";
import * as side from "../session/side.js";
import { act, view } from "../session/view.js";
import { factsOf, kindOf, stateOf } from "../task-parts.js";

const TONES = { holds: "good", error: "bad" };
const exactly = (at) => clock(at, { second: "2-digit" });

export async function showTask(task_id, back) {
  const read = () => act("session/task/get", { task_id });
  const listed = () => JSON.stringify(view.session.tasks.find((each) => each.task_id === task_id));
  let known = listed();
  const first = await read().catch(report);
  if (!first) return;
  // Drawn apart, so that a new check takes neither the focus nor a selection from the others.
  const parts = [standing, facts, work, hits, timeline].map((draw) => ({ draw, node: element("div", { className: draw === hits ? "timeline" : draw.name }) }));
  const output = liveOutput();
  const stop = button(say("stop_task"), () => act("session/task/stop", { task_id }).then(draw, report), "danger");
  stop.prepend(icon("stop"));

  function draw(task) {
    if (task.state !== "running" && stop === document.activeElement) byId("side").focus();
    stop.hidden = view.readOnly || task.state !== "running";
    for (const { draw, node } of parts) {
      const children = draw(task).filter(Boolean);
      redraw(node, children.map((child) => child.textContent), () => children);
    }
    output.show(outputOf(task));
  }

  function update() {
    if (listed() === known) return;
    const mine = (known = listed());
    read().then(
      (task) => mine === known && draw(task),
      (error) => (error.code === "not_found" ? back() : (known = null)),
    );
  }

  draw(first);
  const body = element("div", { className: "padded task" }, ...parts.map(({ node }) => node));
  body.querySelector(".work").after(output.node);
  side.show({ name: "task", title: kindOf(first), tools: [stop], body, back, update });
  output.toEnd();
}

const outputOf = ({ kind, state, output, result }) => (kind === "monitor" && state === "failed" ? result : output);

/** The same box as it grows, so that it keeps the focus. It follows the end unless the reader has scrolled up. */
function liveOutput() {
  const node = element("div", { className: "work output" }, ...block(say("output"), ""));
  const pre = node.querySelector("pre");
  const toEnd = () => (pre.scrollTop = pre.scrollHeight);
  function show(text) {
    node.hidden = !text;
    if (text === pre.textContent) return;
    const atEnd = pre.scrollHeight - pre.scrollTop - pre.clientHeight < 24;
    // Added to where it can be, so that a selection lasts.
    if (text.startsWith(pre.textContent)) pre.append(text.slice(pre.textContent.length));
    else pre.textContent = text;
    const [old, copy] = [node.querySelector("button"), copyButton(text)];
    const hadFocus = old === document.activeElement;
    old.replaceWith(copy);
    if (hadFocus) copy.focus();
    if (atEnd) toEnd();
  }
  return { node, show, toEnd };
}

function standing(task) {
  return [task.kind !== "shell" && element("h3", {}, task.title), element("p", {}, stateOf(task), factsOf(task))];
}

function facts({ watch, ...task }) {
  const repeats = watch && (watch.query || watch.command);
  const rows = [
    [say("started"), exactly(task.started_at), ` · ${task.author}`],
    [say("ended"), task.ended_at && exactly(task.ended_at)],
    [say("stopped_by"), task.kind !== "agent" && task.state === "stopped" && task.result?.split("\n")[0]],
    [say("deadline"), task.deadline_at && exactly(task.deadline_at)],
    [say("interval"), repeats && span(watch.every_seconds)],
    [say("must_hold"), watch?.for_seconds && span(watch.for_seconds)],
    [say("after_a_hit"), watch?.repeat && say("goes_on")],
    [say("held_since"), task.held_since && exactly(task.held_since)],
    [say("environment"), !task.agent && task.environment],
  ];
  const pairs = rows.flatMap(([name, ...value]) => (value[0] ? [element("dt", {}, name), element("dd", {}, ...value)] : []));
  return [element("dl", {}, ...pairs)];
}

/** Not rounded, as `duration` is: 90 s is not 1 min. */
const span = (seconds) => (seconds % 60 ? say("seconds", { count: seconds }) : seconds % 3600 ? say("minutes", { count: seconds / 60 }) : duration(seconds));

function work({ kind, state, group, watch, command, output, html, task_id }) {
  if (kind === "agent") {
    const link = element("a", { href: view.addressOf(task_id) }, say("open_subagent"));
    return [
      element("p", { className: "buttons" }, group === "needs_you" && button(say("to_ask"), goToAsk, "primary"), link),
      ...(html ? [element("h3", {}, say("findings")), element("div", { className: "body" }, markup(html))] : []),
    ];
  }
  const bound = [["<", watch?.below], [">", watch?.above]].find(([, number]) => typeof number === "number") ?? [];
  return [
    ...(watch?.query ? block(say("condition"), [watch.query, ...bound].join(" ")) : []),
    ...(command ? block(say("command"), command) : []),
    kind === "shell" && state === "running" && !output && element("p", { className: "hint" }, say("no_output_yet")),
    state === "lost" && element("p", { className: "problem" }, say("lost_advice")),
  ];
}

const hits = (task) => checkList(say("latest_hits"), task.latest_hits);
const timeline = (task) => checkList(say("timeline"), task.timeline);

function checkList(heading, checks) {
  const row = ({ at, outcome, text }) => element("li", {}, exactly(at), badge(say(`check_${outcome}`), TONES[outcome]), element("span", {}, text));
  return checks.length ? [element("h3", {}, heading), element("ol", {}, ...checks.map(row).reverse())] : [];
}

function goToAsk() {
  side.close();
  document.querySelector("#tabs [value=conversation]")?.click();
  const card = byId("entries").querySelector(":scope > .card[data-kind=ask]");
  if (card) reveal(card);
}
