// A session's page: the conversation, its panels, and the stream that feeds them.

import "./transcript.js";
import "./writing.js";
import "../panels/carry.js";
import "../panels/feedback.js";
import "../panels/files.js";
import "../panels/fork.js";
import "../panels/header.js";
import "../panels/overview.js";
import "../panels/result.js";
import "../panels/share.js";
import "../panels/tasks.js";
import "../panels/timeline.js";
import * as composer from "../composer.js";
import { byId } from "../page.js";
import { drawQueue } from "../panels/queue.js";
import * as sessions from "../panels/sessions.js";
import { dropUnechoed } from "./outgoing.js";
import { seesEnd } from "./scrolling.js";
import * as side from "./side.js";
import { follow } from "./stream.js";
import { act, onUpdate, publish, view } from "./view.js";

const page = byId("session");
let listed;
let isMarking = false;

async function markRead() {
  if (isMarking || !view.session?.unread || view.readOnly || !seesEnd()) return;
  isMarking = true;
  await act("session/read").catch(() => {}); // the next heartbeat tries again
  isMarking = false;
}

onUpdate(({ session: { access, title, state, unread, pinned, archived, standing_tasks, open_asks, question } }) => {
  const isFirst = !page.dataset.access;
  page.dataset.access = access;
  if (isFirst && document.activeElement === document.body) composer.focus();
  const line = JSON.stringify([title, state, unread, pinned, archived, standing_tasks, open_asks, question]);
  if (!isFirst && line !== listed) sessions.refreshIfShown();
  listed = line;
});

byId("scroller").addEventListener("scrollend", markRead);

follow({
  onUpdate: publish,
  onConnected(connected) {
    byId("offline").hidden = connected;
    if (!connected) return;
    dropUnechoed();
    drawQueue(); // it takes over a message that still waits for its turn to start
    markRead();
  },
  onClosed({ message }) {
    page.dataset.access = "closed";
    side.close();
    for (const id of ["entries", "standing", "title"]) byId(id).replaceChildren();
    byId("closed").hidden = false;
    byId("closed").firstChild.textContent = message;
    byId("offline").hidden = true;
    sessions.refresh();
  },
});
