// The panel beside the conversation or, on a narrow screen, over it. It shows one thing at a time.

import { closeOnBack, forgetOnBack } from "../back.js";
import { byId, isComposing } from "../page.js";
import { onUpdate } from "./view.js";

const panel = byId("side");
let shown = null;
let opener = null;

/** `update` is called now, and on each of the session's updates while this is shown. */
export function show({ name, title, tools = [], body, back, update }) {
  if (!panel.contains(document.activeElement)) opener = document.activeElement;
  shown = { name, back, update };
  panel.hidden = false;
  closeOnBack(close);
  panel.dataset.shows = name;
  byId("side-back").hidden = !back;
  byId("side-title").textContent = byId("side-title").title = title;
  byId("side-tools").replaceChildren(...tools.filter(Boolean));
  byId("side-body").replaceChildren(body);
  byId("side-body").scrollTop = 0;
  panel.focus();
  update?.();
}

export function close() {
  shown = null;
  panel.hidden = true;
  forgetOnBack(close);
  byId("side-body").replaceChildren();
  opener?.focus();
}

/** For a button that opens it, and closes it again. */
export const toggling = (name, open) => () => (shown?.name === name ? close() : open());

onUpdate(() => shown?.update?.());
byId("side-close").addEventListener("click", close);
byId("side-back").addEventListener("click", () => shown.back());
panel.addEventListener("keydown", (event) => event.key === "Escape" && !isComposing(event) && close());
