// A skill's files, and for an admin the way to install them.

import { field, openDialog } from "./form-dialog.js";
import { size } from "./formats.js";
import { numbered } from "./highlight.js";
import { api, button, element, icon, say, toast, withCode } from "./page.js";

document.head.append(element("link", { rel: "stylesheet", href: new URL("skills.css", import.meta.url) }));

// The agent would read what a person cannot see, so each such character is spelled out.
const INVISIBLE = /(?![\t\n]|\r\n)[\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}]/gu;
const visible = (text) => text.replace(INVISIBLE, (char) => `⟦U+${char.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}⟧`);

/** The tree of its files, beside the one that is chosen. */
export function skillFiles({ files }) {
  const shown = element("div", { className: "shown" });
  const folders = new Map([["", element("ul", { ariaLabel: say("skill_files") })]]);
  const buttons = files.map((file, place) => button(file.path.split("/").pop(), () => choose(place), "quiet"));

  function folderOf(path) {
    const folder = path.slice(0, Math.max(path.lastIndexOf("/"), 0));
    if (!folders.has(folder)) {
      folders.set(folder, element("ul"));
      folderOf(folder).append(element("li", {}, element("small", {}, `${folder.split("/").pop()}/`), folders.get(folder)));
    }
    return folders.get(folder);
  }

  function choose(chosen) {
    const { path, text, size: bytes } = files[chosen];
    buttons.forEach((each, place) => (each.ariaPressed = place === chosen));
    const facts = [path, size(bytes), text === null && say("skill_not_text")].filter(Boolean).join(" · ");
    shown.replaceChildren(element("p", { className: "hint" }, facts), text === null ? "" : numbered(visible(text), path));
  }

  buttons.forEach((each, place) => {
    each.prepend(icon("file"));
    folderOf(files[place].path).append(element("li", {}, each));
  });
  choose(0);
  return element("div", { className: "skill-files" }, element("div", {}, folders.get(""), shown));
}

function install(skill, teams, act) {
  const team = element("select", {}, ...teams.map((each) => new Option(each, each)), new Option(say("skill_everyone"), ""));
  let replace = false;
  function offer(isReplacing) {
    replace = isReplacing;
    confirm.textContent = replace ? say("skill_replace") : say("skill_install");
  }
  team.onchange = () => offer(false);
  const confirm = openDialog({
    title: say("skill_install_sure", skill),
    body: [element("p", { className: "hint" }, say("skill_install_hint", { count: skill.files.length })), field(say("skill_for"), team)],
    label: say("skill_install"),
    async submit() {
      try {
        await act("session/skill/install", { team: team.value, replace });
      } catch (error) {
        if (error.code === "installed") offer(true);
        throw error;
      }
      toast(say("skill_installed", skill));
    },
  });
}

/** `act(route)` calls the API about the artifact. */
export async function skillArchive(act) {
  try {
    const [skill, me] = await Promise.all([act("session/skill/get"), api("console/me")]);
    const action = me.role === "admin" ? button(say("skill_install"), () => install(skill, me.teams, act), "primary") : element("small", {}, say("skill_admins"));
    const about = element("div", {}, element("b", {}, `/${skill.name}`), element("p", { className: "hint" }, skill.description));
    return element("div", { className: "skill" }, element("header", {}, about, action), skillFiles(skill));
  } catch (error) {
    return element("p", { className: "hint note" }, ...withCode(error.message));
  }
}
