// The messages that wait for the running turn.

import * as composer from "../composer.js";
import { button, byId, drawList, element, iconButton, isComposing, person, redraw, report, say, toast, toastWithUndo } from "../page.js";
import { isShown } from "../session/outgoing.js";
import { act, onUpdate, view } from "../session/view.js";
import { hasTyped, isSendKey, keepTyped } from "../typing.js";

const panel = byId("queue");
const list = panel.querySelector("ol");

export function drawQueue() {
  const waiting = view.session.pending_messages.filter(({ request_id }) => !isShown(request_id));
  // An edit whose message has just been taken is not lost with its row.
  for (const field of list.querySelectorAll("textarea")) {
    if (!waiting.some(({ invocation_id }) => invocation_id === field.closest("li").key)) rescue(field);
  }
  drawList(list, waiting, ({ invocation_id }) => invocation_id, () => element("li", {}, element("div")), draw);
  panel.hidden = !waiting.length;
  panel.querySelector("summary span").textContent = say("queued", { count: waiting.length });
  byId("clear-queue").hidden = waiting.filter(({ purpose }) => purpose !== "news").length < 2;
}

onUpdate(drawQueue);

function draw(row, message) {
  const { author, content, files, purpose, invocation_id } = message;
  const withdraw = () => act("session/message/cancel", { invocation_id }).then(({ result }) => (result === "removed" ? offerUndo([message]) : toast(say(result))), report);
  const own = [purpose === "ask" && iconButton("edit", say("edit"), () => edit(row, message)), iconButton("close", say("withdraw"), withdraw)];
  redraw(row.firstChild, message, () => [
    content && element("span", { className: "gist", title: content }, purpose === "news" ? content.split("\n")[0] : content),
    files.length && element("small", { className: "gist" }, files.join(", ")),
    ...(purpose === "news" ? [element("small", {}, say("news"))] : author.key === person ? own : [element("small", {}, author.name)]),
  ]);
  if (!row.firstChild.hidden && hasTyped(`queued:${invocation_id}`)) edit(row, message);
}

function offerUndo(withdrawn, line = say("withdrawn")) {
  const own = withdrawn.filter(({ author, purpose }) => author.key === person && purpose === "ask");
  if (!own.length) return toast(line);
  toastWithUndo(line, async () => {
    for (const { invocation_id } of own) {
      const { queued, notice } = await act("session/message/retry", { invocation_id, request_id: `undo-${invocation_id}` });
      if (!queued) throw new Error(notice);
    }
  });
}

function edit(row, { content, invocation_id }) {
  const field = element("textarea", { defaultValue: content, rows: 2, ariaLabel: say("edit") });
  field.forget = keepTyped(field, `queued:${invocation_id}`);
  const end = () => {
    field.forget();
    editor.remove();
    row.firstChild.hidden = false;
    row.querySelector("button").focus();
  };
  const save = async () => {
    if (!field.value.trim()) return toast(say("empty_edit"));
    const { result } = await act("session/message/edit", { invocation_id, content: field.value });
    if (result === "edited") end();
    else toast(say(result));
  };
  const editor = element("div", {}, field, button(say("cancel"), end, "quiet"), button(say("save"), () => save().catch(report)));
  field.addEventListener("keydown", (event) => {
    if (!isSendKey(event) && (event.key !== "Escape" || isComposing(event))) return;
    event.preventDefault();
    if (event.key === "Enter") save().catch(report);
    else end();
  });
  row.firstChild.hidden = true;
  row.append(editor);
  field.focus();
}

function rescue(field) {
  field.forget();
  if (field.value === field.defaultValue) return;
  composer.add({ content: field.value });
  toast(say("consumed"));
}

byId("clear-queue").addEventListener("click", () => {
  const waiting = view.session.pending_messages;
  act("session/message/clear").then(({ kept }) => offerUndo(waiting, kept ? say("kept", { count: kept }) : say("withdrawn")), report);
});
