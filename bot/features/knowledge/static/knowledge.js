import { api, byId, isUnsure, kept, showProblem } from "./page.js";
import { keepTyped } from "./typing.js";

const [form, name, text, problem, remove] = ["document", "document-name", "document-text", "document-problem", "document-remove"].map(byId);
const here = location.pathname + location.search;
// An edit goes with the text that it began from, so that a save still notices someone else's.
const base = kept.get(`base:${here}`) ?? { text: text.defaultValue };
const forgets = [name, text].map((field) => keepTyped(field, `${field.id}:${here}`));
form.addEventListener("input", () => kept.set(`base:${here}`, base));

function forgetTyped() {
  for (const forget of forgets) forget();
  kept.set(`base:${here}`, null);
}

async function send(route, more) {
  try {
    await api(`knowledge/${route}`, { team: form.dataset.team, name: name.value, ...more });
    forgetTyped();
    location.assign("/knowledge");
  } catch (error) {
    showProblem(problem, error.message);
    if (!isUnsure(error)) forgetTyped(); // so that a reload shows the text as it is now
  }
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  send("save", { text: text.value, old_text: base.text });
});

// The first press only asks whether it is meant.
remove?.addEventListener("click", () => {
  if (remove.textContent === remove.dataset.confirm) send("remove");
  else remove.textContent = remove.dataset.confirm;
});
