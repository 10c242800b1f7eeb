// A dialog that a script puts together, for one use.

import { button, element, say } from "./page.js";
import { dialog } from "./session/dialog.js";

export const field = (label, control) => element("label", { className: "field" }, element("span", {}, label), control);

/** Returns its main button. If `submit` throws, the dialog stays open and says why. */
export function openDialog({ title, body, label, tone = "primary", submit }) {
  const confirm = element("button", { className: tone }, label);
  const form = element(
    "form",
    {},
    element("h2", { id: "form-heading" }, title),
    ...body,
    element("div", { className: "problem", role: "alert", hidden: true }),
    element("div", { className: "buttons" }, button(say("cancel"), null, "closes"), confirm),
  );
  document.getElementById("form-dialog")?.remove();
  const node = element("dialog", { id: "form-dialog" }, form);
  node.setAttribute("aria-labelledby", "form-heading");
  document.body.append(node);
  dialog("form", submit).open();
  return confirm;
}

/** For what cannot be undone. The focus starts on Cancel. `done` runs once the dialog has closed, so it may move the focus. */
export function askFirst({ title, hint, label, submit, done }) {
  const body = hint ? [element("p", { className: "hint" }, hint)] : [];
  async function run() {
    const result = await submit?.();
    form.parentElement.close();
    done?.(result);
  }
  const { form } = openDialog({ title, body, label, tone: "danger", submit: run });
}
