// What the library's two pages share.

import { askFirst, field, openDialog } from "./form-dialog.js";
import { api, element, iconButton, say, toast } from "./page.js";

const which = ({ session_id, id }) => ({ session_id, file_id: id });

export const act = (artifact, route, body = {}) => api(route, { ...which(artifact), ...body });
export const addressOf = (artifact, inline) => `/safari/session/file/content?${new URLSearchParams({ ...which(artifact), inline })}`;
export const scopeOf = ({ is_personal, team }) => (is_personal ? say("personal") : (team ?? say("artifact_shared")));

function rename(artifact, done) {
  const title = element("input", { required: true, maxLength: 120, value: artifact.title });
  const name = element("input", { maxLength: 100, value: artifact.name });
  openDialog({
    title: say("artifact_rename"),
    body: [field(say("artifact_title"), title), field(say("artifact_name"), name)],
    label: say("save"),
    submit: async () => done(await act(artifact, "session/artifact/rename", { title: title.value, name: name.value })),
  });
}

function remove(artifact, done) {
  askFirst({
    title: say("artifact_delete_sure", artifact),
    hint: say("artifact_delete_hint"),
    label: say("artifact_delete"),
    submit: () => act(artifact, "session/artifact/delete").then(() => toast(say("artifact_deleted", artifact))),
    done,
  });
}

/** A rename changes `artifact` in place. */
export function managing(artifact, onRenamed, onDeleted) {
  if (!artifact.may_manage) return [];
  return [
    iconButton("edit", say("artifact_rename"), () => rename(artifact, (renamed) => onRenamed(Object.assign(artifact, renamed)))),
    iconButton("trash", say("artifact_delete"), () => remove(artifact, onDeleted)),
  ];
}
