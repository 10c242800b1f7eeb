// A dialog whose form does one thing, and shows why if that is refused.

import { closeOnBack, forgetOnBack } from "../back.js";
import { byId, showProblem } from "../page.js";

export function dialog(name, submit) {
  const node = byId(`${name}-dialog`);
  const form = node.firstElementChild;
  const problem = form.querySelector(":scope > .problem");

  async function attempt(work) {
    if (form.ariaBusy) return;
    form.ariaBusy = true;
    try {
      await work();
      node.close();
    } catch (error) {
      showProblem(problem, error.message);
    } finally {
      form.ariaBusy = null;
    }
  }

  const close = () => node.close();
  node.addEventListener("close", () => node.open || forgetOnBack(close));
  node.addEventListener("click", ({ target }) => target.closest(".closes") && node.close());
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(submit);
  });

  function open() {
    showProblem(problem);
    if (!node.open) node.showModal();
    closeOnBack(close);
  }

  return { form, open, attempt };
}
