// The review form. Publish works only while the preview shows what the form holds.

import "./draft-card.js";
import { byId, call, element, isUnsure, kept, say, toast } from "./page.js";

const PAUSE_MS = 300;
const RETRY_MS = 5000;
const PUBLISH_MS = 180_000; // a provider may be slow, and only this call learns why it refused
const { draft, state } = byId("review").dataset;
const base = `/status-page/draft/${draft}`;
const form = byId("form");

// Edits outlast a reload, which is also how the form learns that its event has moved on.
const editsKey = `edits:${draft}`;
const edits = kept.get(editsKey) ?? {};
const stateKey = `state:${draft}`;

let timer;
let version = 0;

// The server made this HTML, with all text escaped.
function drawPreview(html) {
  byId("preview").innerHTML = html;
  for (const link of byId("preview").querySelectorAll("a")) Object.assign(link, { target: "_blank", rel: "noopener noreferrer" });
}

function complain(problem = "") {
  byId("problem").hidden = !problem;
  byId("problem").textContent = problem;
}

function time(field) {
  if (!field?.value || field.matches(":disabled")) return null;
  // When the clocks go back, one reading stands for two moments, so an untouched field keeps the draft's.
  return field.value === field.defaultValue ? Number(field.dataset.seconds) : field.value;
}

function values() {
  const { title, status, message, start_at, end_at, follows_schedule } = form.elements;
  const closes = status.value === form.dataset.closing;
  const chosen = [...form.querySelectorAll("[data-component]")].filter((select) => select.value);
  return {
    title: title?.value ?? "",
    status: status.value,
    message: message.value,
    components: Object.fromEntries(chosen.map((each) => [each.dataset.component, closes ? "operational" : each.value])),
    start_at: time(start_at),
    end_at: time(end_at),
    follows_schedule: follows_schedule?.checked ?? false,
    seen: form.dataset.seen ? Number(form.dataset.seen) : null,
  };
}

function changed(pause) {
  version += 1;
  // Closing ends the window and makes the components operational, as the preview says.
  const closes = form.elements.status.value === form.dataset.closing;
  for (const part of form.querySelectorAll("#window, #components")) part.hidden = part.disabled = closes;
  byId("publish").disabled = byId("preview").ariaBusy = true;
  clearTimeout(timer);
  timer = setTimeout(preview, pause, version);
}

async function preview(asked) {
  const answer = await call(`${base}/preview`, values()).catch((error) => ({ error }));
  if (asked !== version) return;
  complain(answer.error?.message);
  if (answer.error?.code === "event_changed") return location.reload();
  if (answer.error) {
    if (isUnsure(answer.error) || answer.error.code === "page_unreadable") changed(RETRY_MS);
    return;
  }
  drawPreview(answer.html);
  byId("warnings").replaceChildren(...answer.warnings.map((warning) => element("li", {}, warning)));
  byId("publish").disabled = byId("preview").ariaBusy = false;
}

async function publish(event) {
  event.preventDefault();
  const body = { ...values(), notify: form.elements.notify.value === "yes" };
  const label = byId("publish").textContent;
  complain();
  byId("failed").hidden = true;
  byId("publish").textContent = say("publishing");
  form.inert = byId("publish").disabled = true;
  try {
    await call(`${base}/publish`, body, { ms: PUBLISH_MS });
    reloadAtTop();
  } catch (error) {
    if (error.code === "event_changed") return reloadAtTop();
    complain(error.code && error.code !== "unavailable" ? error.message : say("no_answer"));
    byId("publish").textContent = label;
    form.inert = byId("publish").disabled = false;
    byId("publish").focus();
  }
}

function reloadAtTop() {
  history.scrollRestoration = "manual";
  scrollTo(0, 0);
  location.reload();
}

function startForm() {
  byId("failed").hidden = kept.get(stateKey) !== "publishing";
  const property = (field) => (field.type === "checkbox" ? "checked" : "value");
  for (const [name, value] of Object.entries(edits)) {
    const field = form.elements[name];
    if (field) field[property(field)] = value;
  }
  form.addEventListener("input", ({ target }) => {
    if (!target.name || target.name === "notify") return;
    edits[target.name] = target[property(target)];
    kept.set(editsKey, edits);
    changed(PAUSE_MS);
  });
  form.addEventListener("submit", publish);
  // A phone's Go key in the title must not publish.
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.isComposing && event.target.matches("input")) event.preventDefault();
  });
  changed(0);
}

function startOutcome() {
  if (state === "published") kept.set(editsKey, null);
  byId("unused")?.toggleAttribute("hidden", !Object.keys(edits).length);
  byId("look-again")?.addEventListener("click", async ({ target }) => {
    target.disabled = true;
    try {
      await call(`${base}/check`, {});
      location.reload();
    } catch (error) {
      toast(error.message);
      target.disabled = false;
    }
  });
}

if (form) startForm();
else startOutcome();
if (state !== "unreadable") kept.set(stateKey, state);
