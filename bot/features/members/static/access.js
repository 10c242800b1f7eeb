// On every page: the offer to ask for access after a refusal, and on Home, what waits for an admin.

import { api, button, byId, element, report, say, toast, withCode } from "./page.js";

const { mayAsk, isAdmin, needs } = byId("access").dataset;

function offer(message, wanted) {
  // Under an open dialog, nothing else can be reached.
  const home = document.querySelector("dialog[open]") ?? byId("access");
  document.querySelector(".access-offer")?.remove();
  const ask = () => api("member/ask", wanted).then((answer) => (toast(answer.message), bar.remove()), report);
  const controls = [button(say("member_ask"), ask, "primary"), message && button(say("member_dismiss"), () => bar.remove(), "quiet")];
  const bar = element("div", { className: "access-offer" }, message && element("span", {}, ...withCode(message)), ...controls);
  home.append(bar);
}

if (mayAsk) {
  document.addEventListener("needs-access", ({ detail }) => offer(detail.message, detail.needs));
  if (needs) offer("", JSON.parse(needs));
}

if (isAdmin && location.pathname === "/") {
  api("member/list").then(({ members, requests }) => {
    const count = requests.length + members.filter((each) => each.suspended).length;
    const link = element("a", { href: "/members" }, say("member_waiting", { count }));
    if (count) byId("access").append(element("div", { className: "access-offer" }, link));
  }, () => {});
}
