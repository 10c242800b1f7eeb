import { api, say, toastWithUndo } from "./page.js";

/** Archives the session or puts it back. `done` is called after that, and after an undo. */
export async function toggleArchived({ session_id, archived }, done) {
  const set = (archived) => api("session/archive", { session_id, archived }).then(done);
  await set(!archived);
  if (!archived) toastWithUndo(say("was_archived"), () => set(false));
}
