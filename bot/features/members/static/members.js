import { askFirst } from "./form-dialog.js";
import { day } from "./formats.js";
import { onSubmit } from "./forms.js";
import { api, badge, button, byId, element, isComposing, report, say, toast } from "./page.js";
import { keepTyped } from "./typing.js";

const buttons = (...all) => element("div", { className: "buttons" }, ...all);

const rightsIn = (form) => ({ role: form.elements.role.value, teams: new FormData(form).getAll("teams") });

const act = async (route, body, member) => show(await api(route, body), member);

/** The focus goes back to that member's row, or to the list if it is gone. */
async function show({ message }, member) {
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
  const controls = buttons(first, button(say("member_remove"), () => remove(each), "danger"));
  node.append(each.from_settings ? badge(say("member_fixed")) : controls);
  return node;
}

function edit({ member, role, teams }, controls) {
  const form = byId("edit-member").content.firstElementChild.cloneNode(true);
  const cancel = () => (form.replaceWith(controls), controls.firstElementChild.focus());
  form.addEventListener("reset", cancel);
  form.addEventListener("keydown", (event) => event.key === "Escape" && !isComposing(event) && cancel());
  controls.replaceWith(form);
  form.elements.role.value = role;
  for (const box of form.querySelectorAll("[name=teams]")) box.checked = teams.includes(box.value);
  onSubmit(form, () => act("member/set", { member, ...rightsIn(form) }, member));
  form.elements.role.focus();
}

function remove({ member, name }) {
  const submit = () => api("member/set", { member, role: null });
  askFirst({ title: say("member_remove_sure", { name }), label: say("member_remove"), submit, done: show });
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
if (asking) onSubmit(asking, async () => toast((await api("member/ask", rightsIn(asking))).message));
if (adding) {
  const forgets = ["user", "name"].map((name) => keepTyped(adding.elements[name], `member:${name}`));
  onSubmit(adding, async () => {
    const entered = new FormData(adding);
    const user = entered.get("user").trim();
    const member = /[:：]/.test(user) ? user : `${entered.get("platform")}:${user}`;
    await act("member/add", { member, name: entered.get("name"), ...rightsIn(adding) }, member);
    adding.reset();
    for (const forget of forgets) forget();
  });
}
