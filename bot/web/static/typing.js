// What every text field shares: it outlasts a reload, grows with its text, and treats Enter alike.

import { isComposing, kept } from "./page.js";

/** Gives the field back what this tab kept under that name, and keeps what is typed. Returns how to forget that. */
export function keepTyped(field, name) {
  const key = `edits:${name}`;
  field.value = kept.get(key)?.text ?? field.value;
  field.oninput = () => kept.set(key, { text: field.value });
  return () => kept.set(key, null);
}

export const hasTyped = (name) => Boolean(kept.get(`edits:${name}`));

export function grow(field) {
  field.style.height = "auto";
  if (field.value && field.scrollHeight) field.style.height = `${field.scrollHeight + field.offsetHeight - field.clientHeight}px`;
}

/** A phone's keyboard has no Shift+Enter, so there Enter starts a new line. Ctrl+Enter sends anywhere. */
export function isSendKey(event) {
  if (event.key !== "Enter" || event.shiftKey || isComposing(event)) return false;
  return event.ctrlKey || event.metaKey || !matchMedia("(pointer: coarse)").matches;
}
