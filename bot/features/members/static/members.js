import { day } from "./formats.js";
import { api, badge, button, byId, element, isComposing, report, say, showProblem, toast } from "./page.js";

const buttons = (...all) => element("div", { className: "buttons" }, ...all);

function onSubmit(form, work) {
  const problem = form.querySelector(".problem");
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = true;
    showProblem(problem);
    const entered = new FormData(form);
    await work({ role: entered.get("role"), teams: entered.getAll("teams") }, entered).catch((error) => showProblem(problem, error.message));
    form.ariaBusy = null;
  });
}

/** The focus goes back to that member's row, or to the list if it is gone. */
async function act(route, body, member) {
  const { message } = await api(route, body);
  toast(message);
  await load().catch(() => location.reload()); // they may have given up being an admin
  const own = [...byId("members").children].find((node) => node.member === member);
  (own?.querySelector("button") ?? byId("members-title")).focus();
}

const tap = (...request) => () => act(...request).catch((error) => (report(error), load()));

function row(each, line, small) {
  const about = element("div", {}, element("b", {}, each.name), element("span", {}, line), small && element("small", {}, small));
  return element("div", { className: "member", role: "group", ariaLabel: each.name, member: each.member }, about);
}

function requestRow(request) {
  const node = row(request, say("member_asks", request), `${request.member} · ${day(request.asked_at)}`);
  const decide = (grant) => tap("member/decide", { access_request_id: request.access_request_id, grant }, request.member);
  node.append(buttons(button(say("member_grant"), decide(true), "primary"), button(say("member_decline"), decide(false))));
  return node;
}

function memberRow(each) {
  const changed = !each.from_settings && `${each.member} · ${say("member_changed", { name: each.changed_by, day: day(each.changed_at) })}`;
  const node = row(each, each.rights, changed);
  const { member, role, teams } = each;
  const first = each.suspended
    ? button(say("member_confirm"), tap("member/set", { member, role, teams }, member), "primary")
    : button(say("member_edit"), () => edit(each, controls));
  const controls = buttons(first, button(say("member_remove"), () => remove(each, controls), "quiet"));
  node.append(each.from_settings ? badge(say("member_fixed")) : controls);
  return node;
}

/** Puts it in the place of the row's buttons, until it is cancelled. Returns what cancels it. */
function open(node, controls) {
  const opener = document.activeElement;
  const cancel = () => (node.replaceWith(controls), opener.focus());
  node.addEventListener("keydown", (event) => event.key === "Escape" && !isComposing(event) && cancel());
  controls.replaceWith(node);
  return cancel;
}

function edit({ member, role, teams }, controls) {
  const form = byId("edit-member").content.firstElementChild.cloneNode(true);
  form.addEventListener("reset", open(form, controls));
  form.elements.role.value = role;
  for (const box of form.querySelectorAll("[name=teams]")) box.checked = teams.includes(box.value);
  onSubmit(form, (rights) => act("member/set", { member, ...rights }, member));
  form.elements.role.focus();
}

function remove({ member, name }, controls) {
  const sure = buttons(button(say("member_remove_sure", { name }), tap("member/set", { member, role: null }), "danger"));
  const back = button(say("member_cancel"), open(sure, controls));
  sure.append(back);
  back.focus();
}

async function load() {
  const { members, requests } = await api("member/list");
  const rows = {
    requests: requests.map(requestRow),
    suspended: members.filter((each) => each.suspended).map(memberRow),
    members: members.filter((each) => !each.suspended).map(memberRow),
  };
  for (const [id, nodes] of Object.entries(rows)) {
    byId(id).replaceChildren(...nodes);
    byId(id).parentElement.hidden = !nodes.length;
  }
}

const [adding, asking] = ["add-member", "ask-access"].map(byId);
if (byId("members")) load().catch(report);
if (asking) onSubmit(asking, async (rights) => toast((await api("member/ask", rights)).message));
if (adding) {
  onSubmit(adding, async (rights, entered) => {
    const user = entered.get("user").trim();
    const member = /[:：]/.test(user) ? user : `${entered.get("platform")}:${user}`;
    await act("member/add", { member, name: entered.get("name"), ...rights }, member);
    adding.reset();
  });
}
