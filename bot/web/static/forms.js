// Sending a form that stays on its page.

import { showProblem } from "./page.js";

/** One at a time. If `work` throws, the form's `.problem` says why. */
export async function attempt(form, work) {
  if (form.ariaBusy) return;
  const problem = form.querySelector(":scope > .problem");
  form.ariaBusy = true;
  showProblem(problem);
  try {
    await work();
  } catch (error) {
    showProblem(problem, error.message);
  } finally {
    form.ariaBusy = null;
  }
}

export function onSubmit(form, work) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(form, work);
  });
}
