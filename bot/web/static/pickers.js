// A form's choice of team and environment.

import { me } from "./me.js";
import { element, say } from "./page.js";

/** Fills them, with the wanted ones where this person can have those. `isPublic` makes it so even without a team. */
export async function offer(form, wanted) {
  const { teams, environments, default_environment: usual } = await me();
  const { team, environment } = form.elements;
  const option = (value, label = value, disabled = false) => element("option", { value, disabled }, label);

  function offerEnvironments(name) {
    const fitting = environments.filter((each) => !team.value || [null, team.value].includes(each.team));
    environment.replaceChildren(
      option("", usual ? say("default_environment", { name: usual }) : say("default")),
      ...fitting.map(({ name, up }) => option(name, up ? name : `${name} · ${say("down")}`, !up)),
    );
    environment.value = fitting.some((each) => each.name === name && each.up) ? name : "";
    form.querySelector(".audience").textContent = say(team.value || wanted.isPublic ? "public" : "private");
  }

  team.replaceChildren(option("", say(wanted.isPublic ? "no_team" : "personal")), ...teams.map((name) => option(name)));
  team.value = teams.includes(wanted.team) ? wanted.team : wanted.isPublic && teams.length === 1 ? teams[0] : "";
  team.onchange = () => offerEnvironments(environment.value);
  offerEnvironments(wanted.environment);
}

export const picked = ({ elements }) => ({ team: elements.team.value || null, environment: elements.environment.value || null });
