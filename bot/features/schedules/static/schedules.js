import { askFirst } from "./form-dialog.js";
import { moment } from "./formats.js";
import { api, badge, button, byId, copy, element, report, say, toast } from "./page.js";

const TONES = { open: "working", reported: "good", failed: "bad", skipped: "attention" };
const list = byId("schedules");

async function load() {
  const { schedules } = await api("schedule/list");
  list.replaceChildren(...schedules.map(card));
  if (!schedules.length) list.append(element("p", { className: "nothing" }, say("no_schedules")));
}

function card(schedule) {
  const marks = [
    schedule.paused && badge(say("schedule_paused"), "attention"),
    schedule.silent && badge(say("schedule_silent")),
    !schedule.maker && badge(say("schedule_in_file")),
  ].filter(Boolean);
  const facts = [
    [say("schedule_next"), schedule.next_at && moment(schedule.next_at)],
    [say("schedule_times"), element("span", {}, element("code", {}, schedule.cron), ` ${schedule.timezone}`)],
    [say("schedule_chats"), schedule.chats.join(", ") || say("schedule_page")],
    [say("schedule_where"), [schedule.environment, schedule.team].filter(Boolean).join(" · ")],
    [say("schedule_maker"), schedule.maker],
    [say("schedule_approver"), schedule.approver],
  ].filter(([, value]) => value);
  const controls = element("div", { className: "controls", id: `controls-${schedule.schedule_id}` });
  showActions(controls, schedule);
  return element(
    "article",
    { className: "schedule", ariaLabel: schedule.name },
    element("header", {}, element("h2", {}, schedule.name), ...marks),
    element("p", {}, schedule.prompt),
    element("dl", {}, ...facts.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)])),
    history(schedule),
    controls,
  );
}

function history(schedule) {
  if (!schedule.last_run) return element("small", {}, say("schedule_no_runs"));
  const runs = element("ul");
  const node = element("details", {}, element("summary", {}, say("schedule_history", { state: schedule.last_run.state_label })), runs);
  function line(run) {
    const at = moment(run.at);
    const when = run.session_id ? element("a", { href: `/sessions/${run.session_id}` }, at) : at;
    return element("li", {}, when, badge(run.state_label, TONES[run.state]), element("small", {}, run.started_by_label));
  }
  const fill = async () => runs.replaceChildren(...(await api("schedule/history", { schedule_id: schedule.schedule_id })).runs.map(line));
  node.addEventListener("toggle", () => node.open && fill().catch(report));
  return node;
}

function showActions(controls, schedule) {
  const fitting = ["run", schedule.paused ? "resume" : "pause", "token", schedule.has_token && "revoke", "remove"];
  const isFinal = (action) => action === "remove" || (schedule.has_token && ["token", "revoke"].includes(action));
  const buttons = fitting
    .filter((action) => schedule.actions.includes(action))
    .map((action) => {
      const node = button(say(`schedule_${action}`), () => act(controls, schedule, action, isFinal(action)), action === "remove" ? "danger" : "");
      node.name = action;
      return node;
    });
  controls.replaceChildren(element("div", { className: "buttons" }, ...buttons));
}

function focus(controls, action) {
  const name = { pause: "resume", resume: "pause" }[action] ?? action;
  (controls?.querySelector(`[name=${name}]`) ?? controls?.querySelector("button") ?? list).focus();
}

async function act(controls, schedule, action, isFinal) {
  if (controls.ariaBusy) return;
  const submit = () => api("schedule/control", { schedule_id: schedule.schedule_id, action });
  async function done({ token }) {
    if (token) return showToken(controls, schedule, token);
    toast(say("schedule_done"));
    await load().catch(report);
    focus(byId(controls.id), action);
  }
  if (isFinal) return askFirst({ title: schedule.name, hint: say(`schedule_sure_${action}`), label: say(`schedule_${action}`), submit, done });
  controls.ariaBusy = true;
  await submit().then(done, report);
  controls.ariaBusy = null;
}

function showToken(controls, schedule, token) {
  const call = `curl -X POST -H 'Authorization: Bearer ${token}' ${schedule.url}`;
  const take = button(say("schedule_copy"), () => copy(call), "primary");
  showActions(controls, { ...schedule, has_token: true });
  controls.prepend(element("p", { role: "status" }, say("schedule_call")), element("pre", {}, call), element("div", {}, take));
  take.focus();
}

load().catch(report);
