import { byId, once, report, say, toast } from "../page.js";
import { offer, picked } from "../pickers.js";
import { dialog } from "../session/dialog.js";
import { act, view } from "../session/view.js";

let lastTurn;

const { form, open } = dialog("fork", async () => {
  const wanted = { session_id: view.id, invocation_id: lastTurn, ...picked(form) };
  const { session_id } = await once("fork", wanted, (body) => act("session/fork", body));
  location.assign(`/sessions/${session_id}`);
});

/** Without a turn, the whole conversation. */
view.fork = (turn = null) => {
  const { audience, team, environment, state } = view.session;
  if (state !== "idle") return toast(say("fork_later"));
  lastTurn = turn;
  byId("fork-leaves").hidden = true;
  // A personal session has its environment's team, which must not make the copy public.
  offer(form, { team: audience === "creator" ? null : team, environment }).then(open, report);
};

form.addEventListener("change", () => (byId("fork-leaves").hidden = !(view.session.audience === "creator" && picked(form).team)));
for (const button of document.querySelectorAll("[data-fork]")) button.addEventListener("click", () => view.fork());
