// Follows the conversation's end until the reader moves away from it.

import { byId } from "../page.js";
import { holdChanged } from "../taps.js";

const NEAR_END_PX = 40;
const scroller = byId("scroller");
let following = true;
let lastTop = 0;

export const seesEnd = () => following && scroller.clientHeight > 0 && !document.hidden;

export function jumpToLatest() {
  following = true;
  scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
  byId("latest").hidden = true;
  holdChanged();
}

export function reveal(node) {
  following = false;
  node.scrollIntoView({ block: "center" });
  holdChanged();
}

/** Makes a change above what the reader is looking at, without moving that. */
export function keepingPlace(anchor, change) {
  const before = anchor.getBoundingClientRect().top;
  change();
  scroller.scrollTop += anchor.getBoundingClientRect().top - before;
}

// Only the reader's own move upward stops the following; growing content does not.
function noteScroll() {
  if (scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END_PX) following = true;
  else if (scroller.scrollTop < lastTop) following = false;
  lastTop = scroller.scrollTop;
  byId("latest").hidden = following;
}

scroller.addEventListener("scroll", noteScroll);
// So does opening an entry, which would otherwise slide out from under them.
scroller.addEventListener("click", ({ target }) => target.closest("details:not([open]) > summary") && (following = false));
byId("latest").addEventListener("click", jumpToLatest);

const resizes = new ResizeObserver(() => {
  noteScroll();
  if (following && !scroller.querySelector(":is(input, textarea):focus")) jumpToLatest();
  else holdChanged();
});
resizes.observe(scroller.firstElementChild);
resizes.observe(scroller);
