// What every page needs: wording, elements, toasts and calls to Sitrep.

const wording = JSON.parse(document.body.dataset.wording);
const CALL_MS = 20_000;
const TOAST_MS = 6000;

export const byId = (id) => document.getElementById(id);
export const person = document.body.dataset.person;

export function say(key, values = {}) {
  return wording[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

/** A string among the children becomes text, never markup. Empty ones are left out. */
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export function icon(name, label) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  use.setAttribute("href", `#i-${name}`);
  svg.setAttribute("class", `icon ${name}`);
  svg.append(use);
  return Object.assign(svg, label ? { role: "img", ariaLabel: label } : { ariaHidden: true });
}

export function button(label, onclick, className = "") {
  return element("button", { type: "button", className, onclick }, label);
}

export function iconButton(name, label, onclick, className = "") {
  return Object.assign(button(icon(name), onclick, `quiet square ${className}`), { title: label, ariaLabel: label });
}

export function badge(label, tone = "plain") {
  const node = element("span", { className: "badge" }, label);
  node.dataset.tone = tone;
  return node;
}

const drawn = new WeakMap();

/** Fills the node only if `content` has changed, so that focus and selection survive an update. */
export function redraw(node, content, draw) {
  const key = JSON.stringify(content);
  if (drawn.get(node) === key) return;
  drawn.set(node, key);
  node.replaceChildren(...draw().filter(Boolean));
}

/** Makes these the parent's children, and leaves alone those that are in place. */
export function arrange(parent, nodes) {
  const wanted = new Set(nodes);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const node of nodes) {
    if (node === next) next = next.nextElementSibling;
    else parent.insertBefore(node, next);
  }
}

/** Keeps a child for each item, by its key. */
export function drawList(parent, items, keyOf, create, draw) {
  const known = new Map([...parent.children].map((node) => [node.key, node]));
  const nodes = items.map((item) => {
    const node = known.get(keyOf(item)) ?? Object.assign(create(item), { key: keyOf(item) });
    draw(node, item);
    return node;
  });
  arrange(parent, nodes);
}

/** A refusal marks code with backticks, as in a chat. */
export function withCode(message) {
  return message.split(/\s*```\w*\n([^]*?)\n```\s*/).flatMap((part, place) =>
    place % 2 ? element("pre", {}, part) : part.split(/`(.+?)`/).map((piece, at) => (at % 2 ? element("code", {}, piece) : piece)),
  );
}

export function showProblem(node, message = "") {
  node.hidden = !message;
  node.replaceChildren(...withCode(message));
}

let toastTimer;
export function toast(line) {
  byId("toast").replaceChildren(...withCode(line).filter(Boolean));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), TOAST_MS);
}

/** Its button takes the focus, and it stays for as long as a keyboard rests there. */
export function toastWithUndo(line, undo) {
  const opener = document.activeElement;
  const leave = () => {
    if (document.activeElement === control) opener.focus();
    toast("");
  };
  const control = button(say("undo"), () => undo().then(leave, report));
  const expire = () => (control.matches(":focus-visible") ? (toastTimer = setTimeout(expire, TOAST_MS)) : toast(""));
  control.addEventListener("keydown", ({ key }) => key === "Escape" && leave());
  byId("toast").replaceChildren(line, control);
  control.focus();
  clearTimeout(toastTimer);
  toastTimer = setTimeout(expire, 2 * TOAST_MS);
}

export const report = (error) => toast(error.message);

/** Why the text is too long, or "" if it is not. */
export function excess(text, limit) {
  const count = [...text].length;
  return count > limit ? say("too_long", { count: count.toLocaleString(), limit: limit.toLocaleString() }) : "";
}

export async function copy(text, done = say("copied")) {
  try {
    await navigator.clipboard.writeText(text);
    toast(done);
  } catch {
    // Plain http has no navigator.clipboard.
    const write = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", write);
    toast(document.execCommand("copy") ? done : say("not_copied"));
    document.removeEventListener("copy", write);
  }
}

/** Safari ends an input method's composition before it reports the key that ended it. */
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

/** What this tab remembers for this person, over a reload. */
export const kept = {
  get: (name) => JSON.parse(sessionStorage.getItem(`${person}:${name}`)),
  set(name, value) {
    if (value) sessionStorage.setItem(`${person}:${name}`, JSON.stringify(value));
    else sessionStorage.removeItem(`${person}:${name}`);
  },
  holdsWriting: () => Object.keys(sessionStorage).some((key) => /:(draft|unsent|edits):/.test(key)),
};

// crypto.randomUUID is missing on plain http.
export const newId = () => crypto.getRandomValues(new BigUint64Array(2)).join("-");

let skew = 0;

/** In seconds, by Sitrep's clock: a countdown must not depend on the phone's. */
export const now = () => (Date.now() + skew) / 1000;

export async function request(path, options) {
  const response = await fetch(path, options);
  const ahead = Date.parse(response.headers.get("Date")) - Date.now();
  skew = Math.abs(ahead) > 3000 ? ahead : 0;
  return response;
}

/** An error with a message for the person. It has a `code` if Sitrep answered. */
export function failure({ code, message, needs } = {}) {
  if (needs) document.dispatchEvent(new CustomEvent("needs-access", { detail: { message, needs } }));
  if (code === "unauthorized") location.replace(`/login?next=${encodeURIComponent(location.pathname + location.search)}${location.hash}`);
  return Object.assign(new Error(message ?? say("unreachable")), { code });
}

/** GET, or POST with a body: a file, or anything else as JSON. */
export async function call(path, body, { headers: extra, ms = CALL_MS } = {}) {
  const [type, sent] = body instanceof Blob ? ["application/octet-stream", body] : ["application/json", JSON.stringify(body)];
  const headers = { "Content-Type": type, "X-CSRF-Token": document.body.dataset.csrf, ...extra };
  const write = body && { method: "POST", headers, body: sent };
  const answer = await request(path, { ...write, signal: AbortSignal.timeout(ms) })
    .then((response) => response.json())
    .catch(() => ({}));
  if (answer.data) return answer.data;
  throw failure(answer.error);
}

export const api = (route, body = {}, headers = {}) => call(`/safari/${route}`, body, { headers });

/** Whether the request that failed may have been carried out all the same. A refusal at the door says nothing of an earlier try. */
export const isUnsure = ({ code }) => !code || ["unavailable", "unauthorized", "bad_csrf_token"].includes(code);

/** Gives a request its id: the same one again, as long as the same request has had no sure answer. */
export async function once(name, body, send) {
  const earlier = kept.get(name);
  const id = earlier?.body === JSON.stringify(body) ? earlier.id : newId();
  kept.set(name, { id, body: JSON.stringify(body) });
  try {
    const answer = await send({ ...body, request_id: id });
    kept.set(name, null);
    return answer;
  } catch (error) {
    if (!isUnsure(error)) kept.set(name, null);
    if (!error.code) error.message = say("unconfirmed");
    throw error;
  }
}

/** Reads now, and then while the page is in view. Returns a function that reads at once. */
export function poll(ms, read, draw, onError) {
  let timer;
  let latest = 0;
  async function refresh() {
    clearTimeout(timer);
    const mine = ++latest;
    const [data, error] = await read().then((data) => [data], (error) => [null, error]);
    if (mine !== latest) return;
    if (!document.hidden) timer = setTimeout(refresh, ms);
    if (error) onError(error);
    else draw(data);
  }
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  addEventListener("pageshow", (event) => event.persisted && refresh());
  refresh();
  return refresh;
}

export function debounced(work, ms = 150) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(work, ms);
  };
}
