// The installed skills.

import { askFirst } from "./form-dialog.js";
import { clock } from "./formats.js";
import { api, button, byId, element, report, say } from "./page.js";
import { skillFiles } from "./skill-archive.js";

const list = byId("skills");

function remove({ team, name }) {
  askFirst({
    title: say("skill_remove_sure", { name }),
    hint: say("skill_remove_hint"),
    label: say("skill_remove"),
    submit: () => api("skill/remove", { team, name }).then(read),
  });
}

function row(skill) {
  const { team, name, description, installed_by, installed_at, is_used } = skill;
  const files = element("details", {}, element("summary", {}, say("skill_files")));
  const showFiles = async () => files.append(skillFiles(await api("skill/get", { team, name })));
  files.ontoggle = () => files.open && files.children.length < 2 && showFiles().catch(report);
  const about = element(
    "div",
    {},
    element("b", {}, `/${name}`),
    element("p", { className: "hint" }, description),
    element("small", {}, `${team || say("skill_everyone")} · ${installed_by} · `, clock(installed_at)),
    !is_used && element("div", { className: "problem" }, say("skill_unused")),
  );
  const action = "manages" in list.dataset && button(say("skill_remove"), () => remove(skill), "danger");
  return element("section", { className: "skill" }, element("header", {}, about, action), files);
}

async function read() {
  const { skills } = await api("skill/list");
  list.replaceChildren(...skills.map(row));
  byId("no-skills").hidden = skills.length > 0;
}

read().catch(report);
