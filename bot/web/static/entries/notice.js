// A card of Sitrep's own, under the command that it answers, if any.

import { drawCard, newCard } from "../card.js";
import { element, person } from "../page.js";

export function create({ id, command, author }, view) {
  const said = command && element("div", { className: "message" }, element("div", { className: "text" }, command));
  if (said && author && author.key !== person) {
    said.classList.add("theirs");
    said.append(element("div", { className: "meta" }, author.name));
  }
  return element("div", { className: "notice" }, said, newCard(view.id, id));
}

export const draw = (node, { card }, { readOnly }) => drawCard(node.lastChild, card, { readOnly });
