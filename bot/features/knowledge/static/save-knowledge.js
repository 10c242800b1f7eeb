// Saves a text as a document. A responder approves what the dialog shows; anyone else asks one, in a session.

import { field, openDialog } from "./form-dialog.js";
import { api, element, say, toast } from "./page.js";

export async function saveAsKnowledge(file) {
  const me = await api("console/me");
  const maySave = me.role !== "member";
  if (!maySave && !me.teams.length) return toast(say("knowledge_no_team"));
  const teams = [...me.teams.map((each) => new Option(each, each)), maySave && new Option(say("knowledge_everyone"), "")];
  const team = element("select", { name: "team" }, ...teams);
  const name = element("input", { required: true, maxLength: 100, value: documentName(file.name) });
  const text = element("textarea", { required: true, rows: 10, value: file.text });
  let asking = null;

  async function save() {
    await api("knowledge/save", { team: team.value, name: name.value, text: text.value }).catch((error) => {
      throw error.code === "conflict" ? new Error(say("knowledge_name_taken")) : error;
    });
    toast(say("knowledge_saved"));
  }

  async function ask() {
    if (asking?.team !== team.value) asking = { ...(await api("session/create", { team: team.value })), team: team.value };
    const { session_id } = asking;
    await api("session/message/send", { session_id, content: `/knowledge save ${name.value}\n${text.value}` });
    location.assign(`/sessions/${session_id}`);
  }

  openDialog({
    title: say("knowledge_save"),
    body: [
      element("p", { className: "hint" }, maySave ? say("knowledge_approves") : say("knowledge_asks")),
      field(say("knowledge_for"), team),
      field(say("knowledge_name"), name),
      field(say("knowledge_text"), text),
    ],
    label: maySave ? say("save") : say("knowledge_ask"),
    submit: maySave ? save : ask,
  });
}

const documentName = (name) => `${name.replace(/\.(md|markdown)$/i, "").replace(/[^\p{L}\p{N}_ .()+-]+/gu, " ").replace(/^[^\p{L}\p{N}]+/u, "").slice(0, 90).trim()}.md`;
