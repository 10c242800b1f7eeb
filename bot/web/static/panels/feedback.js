import { byId, excess, report, say, toast } from "../page.js";
import { dialog } from "../session/dialog.js";
import { act, onUpdate, view } from "../session/view.js";
import { keepTyped } from "../typing.js";

let forgetComment;

const rate = (feedback) => act("feedback/create", feedback).then(() => toast(say("thanks")));

const { form, open } = dialog("feedback", () => {
  const { value: comment, dataset } = form.elements.comment;
  const problem = excess(comment, Number(dataset.mostChars));
  if (problem) throw new Error(problem);
  return rate({ rating: "down", reasons: new FormData(form).getAll("reasons"), comment }).then(forgetComment);
});

byId("helpful").addEventListener("click", () => rate({ rating: "up" }).catch(report));
byId("unhelpful").addEventListener("click", () => {
  const { reasons = [], comment = "" } = view.session.feedback ?? {};
  for (const box of form.elements.reasons) box.checked = reasons.includes(box.value);
  form.elements.comment.value = comment;
  forgetComment = keepTyped(form.elements.comment, `feedback:${view.id}`);
  open();
});

onUpdate(({ session: { feedback } }) => {
  byId("helpful").ariaPressed = feedback?.rating === "up";
  byId("unhelpful").ariaPressed = feedback?.rating === "down";
});
