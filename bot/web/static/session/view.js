// The session that this page shows. Panels listen for its updates, and call the API through it.

import { api, byId } from "../page.js";

const shareToken = () => location.hash.match(/share_token=([\w-]+)/)?.[1];
const token = shareToken();
const listeners = [];

export const view = {
  id: byId("session").dataset.id,
  headers: token ? { "X-Share-Token": token } : {},
  session: null,
  get readOnly() {
    return this.session.access === "share";
  },
  /** The page of a subagent or its parent, which the same link opens. */
  addressOf: (id) => `/sessions/${id}${token ? `#share_token=${token}` : ""}`,
};

export const act = (route, body = {}) => api(route, { session_id: view.id, ...body }, view.headers);

export function fileAddress(file_id, { inline = false, session_id = view.id } = {}) {
  const path = "/safari/session/file/content";
  // An image or a frame cannot send the header.
  if (token) document.cookie = `sitrep_share_${view.id}=${token}; Path=${path}; Max-Age=86400; SameSite=Strict`;
  return `${path}?${new URLSearchParams({ session_id, file_id, inline })}`;
}

export const onUpdate = (listener) => listeners.push(listener);

export function publish(update) {
  view.session = update.session;
  for (const listener of listeners) listener(update);
  if (!update.entries.some(({ type }) => type === "stream")) dispatchEvent(new Event("session-news"));
}

// A link to the page that is open changes only its fragment.
addEventListener("hashchange", () => shareToken() && shareToken() !== token && location.reload());
