import { api, byId, showProblem } from "./page.js";

const [form, name, text, problem, remove] = ["document", "document-name", "document-text", "document-problem", "document-remove"].map(byId);

async function send(route, more) {
  try {
    await api(`knowledge/${route}`, { team: form.dataset.team, name: name.value, ...more });
    location.assign("/knowledge");
  } catch (error) {
    showProblem(problem, error.message);
  }
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  send("save", { text: text.value, old_text: text.defaultValue });
});

// The first press only asks whether it is meant.
remove?.addEventListener("click", () => {
  if (remove.textContent === remove.dataset.confirm) send("remove");
  else remove.textContent = remove.dataset.confirm;
});
