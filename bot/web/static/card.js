// Draws a card. An update redraws only the parts that changed, so typing and focus survive it.

import { keepAnswer, restoreAnswer } from "./card-answers.js";
import { draftCard } from "./draft-card.js";
import { markup } from "./markup.js";
import { api, element, excess, once, redraw, say, showProblem, toast } from "./page.js";
import { grow, isSendKey } from "./typing.js";

/** Its buttons act on that session. A press that was taken bubbles up as the event `pressed`. */
export function newCard(sessionId, id = sessionId) {
  const parts = ["drafts", "body", "inputs", "buttons", "footer"].map((className) => element("div", { className }));
  const problem = element("div", { className: "problem", role: "alert", hidden: true });
  const form = element("form", { className: "card", tabIndex: -1 }, element("h2"), ...parts, problem);
  form.dataset.id = id;
  form.addEventListener("input", () => keepAnswer(form, valuesOf(form)));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (!event.submitter) return;
    keepAnswer(form, valuesOf(form), { isSent: true });
    press(form, sessionId, event.submitter.value, valuesOf(form));
  });
  form.addEventListener("click", ({ target }) => {
    if (target.matches(".buttons > [type=button]")) press(form, sessionId, target.value, {});
  });
  return form;
}

export function drawCard(form, card, { readOnly = false } = {}) {
  const [title, drafts, body, inputs, buttons, footer, problem] = form.querySelectorAll(":scope > *");
  if (form.dataset.kind !== card.kind) showProblem(problem);
  Object.assign(form.dataset, { kind: card.kind, tone: card.tone });
  form.lang = card.language === "zh" ? "zh-CN" : "en";
  redraw(title, card.title, () => [card.title]);
  redraw(drafts, card.drafts, () => card.drafts.map((id) => draftCard(id, { readOnly })));
  redraw(body, card.html, () => [markup(card.html)]);
  const before = inputs.firstChild;
  redraw(inputs, card.inputs, () => (readOnly ? [] : card.inputs.map(control)));
  if (inputs.firstChild !== before) {
    restoreAnswer(form);
    requestAnimationFrame(() => inputs.querySelectorAll("textarea").forEach((field) => field.measure()));
  }
  redraw(footer, card.footer, () => [card.footer]);
  const focused = [...buttons.children].indexOf(document.activeElement);
  redraw(buttons, card.buttons, () => (readOnly ? [] : card.buttons.map(button)));
  if (focused >= 0) (buttons.children[focused] ?? form).focus({ preventScroll: true });
}

function control({ name, label, kind, options, required, max_chars: limit }) {
  const caption = required ? [label, " ", element("small", {}, say("required"))] : [label];
  const choice = (type, value, ...text) =>
    element("label", { className: "choice" }, element("input", { type, name, value }), element("span", {}, ...text));
  if (kind === "switch") return choice("checkbox", "on", ...caption);
  if (kind === "text") {
    // maxLength would cut a paste without a word.
    const field = element("textarea", { name, required, rows: 1, autocomplete: "off" });
    field.dataset.label = label;
    const count = element("small", { className: "count", ariaHidden: true }, say("count", { count: 0, limit }));
    field.measure = () => {
      grow(field);
      field.setCustomValidity(excess(field.value, limit));
      count.textContent = say("count", { count: [...field.value].length, limit });
    };
    field.addEventListener("input", field.measure);
    field.addEventListener("keydown", (event) => {
      if (!isSendKey(event)) return;
      event.preventDefault();
      field.form.requestSubmit(field.form.querySelector("[type=submit]"));
    });
    return element("label", { className: "field" }, element("span", {}, ...caption, count), field);
  }
  const choices = options.map((option, place) => choice(kind === "one" ? "radio" : "checkbox", place, option));
  return element("fieldset", {}, element("legend", {}, ...caption), ...choices);
}

function button({ label, action, style, submits }) {
  return element("button", { type: submits ? "submit" : "button", className: style, value: action }, label);
}

function valuesOf(form) {
  const values = new Map();
  for (const [name, value] of new FormData(form)) {
    if (value) values.set(name, [...(values.get(name) ?? []), value]);
  }
  return Object.fromEntries(values);
}

async function press(form, session_id, action, values) {
  if (form.ariaBusy) return;
  form.ariaBusy = true;
  showProblem(form.lastElementChild);
  try {
    const { notice } = await once("press", { session_id, action, values }, (body) => api("session/press", body));
    toast(notice); // also when empty, which clears the reply to an earlier press
    form.dispatchEvent(new Event("pressed", { bubbles: true }));
  } catch (error) {
    showProblem(form.lastElementChild, error.message);
  } finally {
    form.ariaBusy = null;
  }
}
