// What has been entered in a card. It outlasts a reload, and is offered back if the card ends without it.

import { copyButton } from "./markup.js";
import { button, element, kept, say } from "./page.js";

const keyOf = (form) => `edits:card:${form.dataset.id}`;
const fieldsOf = (form) => [...form.querySelectorAll(".inputs :is(input, textarea)")];

export function keepAnswer(form, values, { isSent = false } = {}) {
  const typed = fieldsOf(form).filter((field) => field.matches("textarea") && field.value.trim());
  const text = typed.map(({ dataset, value }) => (fieldsOf(form).length > 1 ? `${dataset.label}: ${value}` : value)).join("\n");
  kept.set(keyOf(form), Object.keys(values).length && { values, text, isSent });
}

export function restoreAnswer(form) {
  const { values = {} } = kept.get(keyOf(form)) ?? {};
  for (const field of fieldsOf(form)) {
    if (field.matches("input")) field.checked = values[field.name]?.includes(field.value);
    else field.value = values[field.name]?.[0] ?? "";
  }
}

/** For a card that takes no more answers: the text that it did not take, if there is any. */
export function unsentAnswer(form, { isAnswered }) {
  const { text, isSent } = kept.get(keyOf(form)) ?? {};
  const forget = () => kept.set(keyOf(form), null);
  if (!text || (isSent && isAnswered)) return forget();
  const discard = () => {
    forget();
    node.remove();
  };
  const use = async () => {
    (await import("./composer.js")).add({ content: text });
    discard();
  };
  const node = element(
    "div",
    { className: "unsent", role: "status" },
    element("b", {}, say("answer_not_sent")),
    element("div", { className: "code" }, element("pre", { tabIndex: 0 }, text), copyButton(text)),
    element("div", { className: "choices" }, document.getElementById("session") && button(say("use_as_message"), use), button(say("discard"), discard, "quiet")),
  );
  return node;
}
