// A session's title and standing, and renaming, pinning, archiving and deleting it.

import { toggleArchived } from "../archiving.js";
import { tokens } from "../formats.js";
import { badge, byId, element, isComposing, redraw, report, say } from "../page.js";
import { dialog } from "../session/dialog.js";
import { act, onUpdate, view } from "../session/view.js";
import { hasTyped, keepTyped } from "../typing.js";
import { titleOf } from "./sessions.js";

const STATES = { running: "working", waiting: "attention" };
const [title, field] = [byId("title"), byId("new-title")];
const typedName = `title:${view.id}`;
let forgetTyped;

onUpdate(({ session }) => {
  const { state, environment, team, archived, pinned, share_url, input_tokens, agent, parent_session_id: parent } = session;
  const fact = (label, value) => value && element("span", { title: say(label) }, element("small", {}, `${say(label)} `), value);
  title.textContent = title.title = titleOf(session);
  title.disabled = session.access !== "manage";
  document.title = `${titleOf(session)} · Sitrep`;
  redraw(byId("standing"), session, () => [
    STATES[state] && badge(say(state), STATES[state]),
    archived && badge(say("archived")),
    share_url && badge(say("shared")),
    agent ? badge(say("remote_agent", { name: agent }), "attention") : parent && badge(say("kind_agent")),
    fact("environment", environment),
    team ? fact("team", team) : session.audience === "creator" && element("span", {}, say("personal")),
    !agent && fill(session),
    fact("token_use", input_tokens && tokens(session)),
  ]);
  byId("of-parent").hidden = !parent;
  if (parent) byId("of-parent").lastChild.href = view.addressOf(parent);
  byId("pin").lastChild.textContent = say(pinned ? "unpin" : "pin");
  byId("archive").lastChild.textContent = say(archived ? "unarchive" : "archive");
  byId("delete").hidden = Boolean(session.incident);
  if (field.hidden && !title.disabled && hasTyped(typedName)) beginRenaming();
});

function fill({ context_tokens: count, context_limit: limit }) {
  const title = say("fill_detail", { count: count.toLocaleString(), limit: limit.toLocaleString() });
  return count && element("span", { id: "fill", title }, element("small", {}, `${say("fill")} `), `${Math.max(1, Math.round((100 * count) / limit))}%`);
}

function beginRenaming() {
  field.value = view.session.title;
  forgetTyped = keepTyped(field, typedName);
  field.hidden = false;
  title.parentNode.hidden = true;
  field.focus();
  field.select();
}

function endRenaming(keep) {
  if (field.hidden) return;
  field.hidden = true;
  forgetTyped();
  title.parentNode.hidden = false;
  const wanted = field.value.trim();
  if (keep && wanted && wanted !== view.session.title) act("session/rename", { title: wanted }).catch(report);
}

for (const opener of [title, byId("rename")]) opener.addEventListener("click", beginRenaming);
field.addEventListener("blur", () => endRenaming(true));
field.addEventListener("keydown", (event) => {
  if (!["Enter", "Escape"].includes(event.key) || isComposing(event)) return;
  event.preventDefault();
  endRenaming(event.key === "Enter");
  title.focus();
});

byId("pin").addEventListener("click", () => act("session/pin", { pinned: !view.session.pinned }).catch(report));
byId("archive").addEventListener("click", () => toggleArchived(view.session).catch(report));
byId("delete").addEventListener("click", dialog("delete", () => act("session/delete").then(() => location.replace("/"))).open);
