// One artifact of the library.

import { act, addressOf, managing, scopeOf } from "./artifact-actions.js";
import { clock } from "./formats.js";
import { byId, element, report, say } from "./page.js";
import { preview } from "./preview.js";

const artifact = JSON.parse(byId("artifact").dataset.artifact);

function drawHeading() {
  byId("artifact-title").textContent = artifact.title;
  const session = element("a", { href: `/sessions/${artifact.session_id}` }, artifact.session_title || say("untitled"));
  byId("artifact-facts").replaceChildren(`${artifact.name} · ${scopeOf(artifact)} · `, clock(artifact.created_at), " · ", session);
}

async function show() {
  const { body, tools, fill } = await preview((inline) => addressOf(artifact, inline), (route, given) => act(artifact, route, given));
  byId("artifact-tools").append(...tools, ...managing(artifact, drawHeading, () => location.replace("/artifacts")));
  byId("artifact").append(body);
  fill();
}

drawHeading();
show().catch(report);
