import { askFirst } from "./form-dialog.js";
import { onSubmit } from "./forms.js";
import { api, byId, isUnsure, kept, say } from "./page.js";
import { keepTyped } from "./typing.js";

const [form, name, text, remove] = ["document", "document-name", "document-text", "document-remove"].map(byId);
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
    if (!isUnsure(error)) forgetTyped(); // so that a reload shows the text as it is now
    throw error;
  }
}

onSubmit(form, () => send("save", { text: text.value, old_text: base.text }));
remove?.addEventListener("click", () =>
  askFirst({ title: say("knowledge_remove_sure", { name: name.value }), label: remove.textContent, submit: () => send("remove") }),
);
