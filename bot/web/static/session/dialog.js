// A dialog whose form does one thing, and shows why if that is refused.

import { closeOnBack, forgetOnBack } from "../back.js";
import { attempt, onSubmit } from "../forms.js";
import { byId, showProblem } from "../page.js";

export function dialog(name, submit) {
  const node = byId(`${name}-dialog`);
  const form = node.firstElementChild;
  const problem = form.querySelector(":scope > .problem");

  const closingAfter = (work) => async () => {
    await work();
    node.close();
  };

  const close = () => node.close();
  node.addEventListener("close", () => node.open || forgetOnBack(close));
  node.addEventListener("click", ({ target }) => target.closest(".closes") && node.close());
  onSubmit(form, closingAfter(submit));

  function open() {
    showProblem(problem);
    if (!node.open) node.showModal();
    closeOnBack(close);
  }

  return { form, open, attempt: (work) => attempt(form, closingAfter(work)) };
}
