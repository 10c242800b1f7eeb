// A question or an approval, with its countdown. Home draws these too.

import { drawCard, newCard } from "../card.js";
import { unsentAnswer } from "../card-answers.js";
import { duration } from "../formats.js";
import { element, now, say } from "../page.js";

export function create(entry, { id }) {
  const card = newCard(id, entry.id);
  card.addEventListener("keydown", byKeyboard);
  return card;
}

export function draw(card, entry, { readOnly }) {
  drawCard(card, { ...entry.card, title: "", footer: "" }, { readOnly });
  const countdown = entry.state === "open" && element("span", { className: "countdown", role: "timer", expires: entry.expires_at });
  card.firstElementChild.replaceChildren(entry.card.title, countdown ? tick(countdown) : "");
  card.expires = entry.expires_at;
  const unsent = entry.state !== "open" && unsentAnswer(card, { isAnswered: entry.state === "answered" });
  if (unsent) card.querySelector(".inputs").replaceChildren(unsent);
}

function tick(node) {
  const left = Math.ceil(node.expires - now());
  node.textContent = left > 0 ? say("expires", { time: duration(left) }) : say("expired");
  return node;
}

setInterval(() => document.querySelectorAll(".countdown").forEach(tick), 1000);

function byKeyboard(event) {
  if (!event.target.matches(".buttons > button")) return;
  const { previousElementSibling: before, nextElementSibling: after, parentNode } = event.target;
  const next = { ArrowUp: before, ArrowLeft: before, ArrowDown: after, ArrowRight: after }[event.key];
  if (next) {
    event.preventDefault();
    next.focus();
  } else if (event.key === "Escape") parentNode.querySelector("[value$=':skip']")?.click();
}
