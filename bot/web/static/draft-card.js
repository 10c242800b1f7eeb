// A status page draft's card. Use: parent.append(draftCard(id)).

import words from "/status-page/draft/wording.js";
import { moment } from "./formats.js";

const CALL_MS = 20_000;
const ICONS = { operational: "✓", degraded: "–", partial_outage: "!", full_outage: "×", under_maintenance: "…" };
const CUES = ["focus", "pageshow", "session-news"];
const settled = new Map(); // id → an answer that can no longer change

/** `readOnly` leaves the review button out. */
export function draftCard(id, { readOnly = false } = {}) {
  const card = document.createElement("sitrep-draft");
  card.setAttribute("draft-id", id);
  card.toggleAttribute("read-only", readOnly);
  return card;
}

customElements.define(
  "sitrep-draft",
  class extends HTMLElement {
    #box = element("article", { ariaBusy: true }, element("p", { className: "muted" }, words.loading));
    #drawn;

    constructor() {
      super();
      const style = element("link", { rel: "stylesheet", href: new URL("draft-card.css", import.meta.url) });
      this.attachShadow({ mode: "open" }).append(style, this.#box);
    }

    // Publishing happens in another tab, or on another device, of which the session then has news.
    connectedCallback() {
      for (const name of CUES) addEventListener(name, this.refresh);
      document.addEventListener("visibilitychange", this.refresh);
      this.refresh();
    }

    disconnectedCallback() {
      for (const name of CUES) removeEventListener(name, this.refresh);
      document.removeEventListener("visibilitychange", this.refresh);
    }

    refresh = async () => {
      if (document.hidden && this.#drawn) return;
      const answer = await read(this.getAttribute("draft-id"));
      const key = JSON.stringify(answer);
      if (key === this.#drawn || (!answer && this.#drawn)) return;
      this.#drawn = key;
      this.#box.ariaBusy = false;
      if (answer?.draft) this.#box.replaceChildren(...parts(answer, this.hasAttribute("read-only")));
      else if (answer) this.#box.replaceChildren(element("p", {}, answer.gone), disabled(words.expired));
      else this.#box.replaceChildren(element("p", {}, words.unreadable), element("button", { onclick: this.refresh }, words.retry));
    };
  },
);

/** The draft's info, `{gone}` with the reason, or null if Sitrep did not say. */
async function read(id) {
  if (settled.has(id)) return settled.get(id);
  const path = `/status-page/draft/info?draft_id=${encodeURIComponent(id)}`;
  const { data, error } = await fetch(path, { signal: AbortSignal.timeout(CALL_MS) })
    .then((response) => response.json())
    .catch(() => ({}));
  if (error?.code === "ResourceNotFound") settled.set(id, { gone: error.message });
  if (data?.status === "published") settled.set(id, data);
  return settled.get(id) ?? data ?? null;
}

function parts(info, readOnly) {
  const { draft, status, warnings } = info;
  // The server made this HTML from Markdown, with all text escaped.
  const message = element("div", { className: "message", innerHTML: draft.message_html });
  for (const each of message.querySelectorAll("a")) Object.assign(each, { target: "_blank", rel: "noopener noreferrer" });
  const action = ["published", "void"].includes(status) ? disabled(words[status]) : link(info.review_url, words[status], "button");
  return [
    element("header", {}, element("h2", {}, draft.title), element("p", { className: "muted" }, stateOf(draft))),
    message,
    element("ul", { className: "chips" }, ...draft.affected_components.map(chip)),
    ...warnings.map((warning) => element("p", { className: "warning" }, warning)),
    element("footer", { className: "muted" }, element("span", {}, targetOf(info)), element("span", {}, words[draft.type])),
    ...(readOnly ? [] : [action]),
  ];
}

function stateOf({ type, change_id, status, start_at_seconds: start, end_at_seconds: end }) {
  const window = start && end && say("planned", { start: moment(start), end: moment(end) });
  return type === "incident" || change_id ? [words[status], window].filter(Boolean).join(" · ") : window || words.unplanned;
}

function targetOf({ draft, status, published_url, published_by }) {
  if (status === "published") {
    const line = say("on_page", { page: draft.page_name, name: published_by });
    return /^https?:/.test(published_url) ? link(published_url, line) : line;
  }
  if (status !== "pending") return draft.page_name;
  return draft.change_id ? say("to_event", draft) : say("to_page", { page: draft.page_name });
}

function chip({ name, status }) {
  const icon = element("span", { className: `icon ${status}`, role: "img", ariaLabel: words[status] }, ICONS[status]);
  return element("li", { title: `${name} · ${words[status]}` }, icon, name);
}

function say(key, values) {
  return words[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

function link(href, label, className = "") {
  return element("a", { href, className, target: "_blank", rel: "noopener" }, label);
}

function disabled(label) {
  return element("button", { disabled: true }, label);
}

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}
