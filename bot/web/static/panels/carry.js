// Carries a personal session to one that responders can read, and so approve its changes.

import { api, byId, once, report, say, toast } from "../page.js";
import { offer, picked } from "../pickers.js";
import { dialog } from "../session/dialog.js";
import { act, onUpdate, view } from "../session/view.js";

let isBlocked = false; // a change of the latest turn found no approver
let isLinked = location.hash === "#carry";

const { form, open } = dialog("carry", async () => {
  const session_id = await once("carry", { session_id: view.id, carry: true, ...picked(form) }, async (body) => {
    const { session_id } = await act("session/fork", body);
    if (isBlocked) await api("session/message/send", { session_id, request_id: body.request_id, content: say("carry_on") });
    return session_id;
  });
  location.assign(`/sessions/${session_id}`);
});

function carry() {
  if (view.session.state !== "idle") return toast(say("fork_later"));
  const { team, environment } = view.session;
  offer(form, { team, environment, isPublic: true }).then(open, report);
}

onUpdate(({ session, entries, reset }) => {
  if (reset) isBlocked = false;
  for (const { type, needs_team } of entries) isBlocked = type !== "message" && (isBlocked || Boolean(needs_team));
  const isPersonal = session.audience === "creator" && session.access === "manage";
  byId("to-team").hidden = !isPersonal;
  byId("needs-team").hidden = !(isPersonal && isBlocked && session.state === "idle");
  if (isLinked && isPersonal) carry();
  isLinked = false;
});

for (const button of document.querySelectorAll("[data-carry]")) button.addEventListener("click", carry);

// The agent's own link to this page.
byId("entries").addEventListener("click", (event) => {
  if (!event.target.closest("a")?.href.endsWith(`/sessions/${view.id}#carry`)) return;
  event.preventDefault();
  carry();
});
