// The list of artifacts, and the preview of one or of an attachment. A chat links here with #artifact=ID.

import { artifactTile } from "../entries/files.js";
import { byId, debounced, drawList, element, report, say } from "../page.js";
import * as side from "../session/side.js";
import { act, fileAddress, onUpdate, view } from "../session/view.js";

const opener = byId("show-artifacts");
const list = element("div", { className: "tiles" });
const none = element("p", { className: "hint" }, say("no_artifacts"));
let isStale = false;
let latest = 0;

function showArtifacts() {
  const all = element("p", {}, element("a", { href: "/artifacts" }, say("artifact_all")));
  side.show({ name: "artifacts", title: say("artifacts"), body: element("div", { className: "padded" }, list, none, all) });
}

async function readArtifacts() {
  isStale = false;
  const mine = ++latest;
  const tiles = document.querySelectorAll(".published"); // one that comes later may be newer than the answer
  const { artifacts } = await act("session/artifact/list");
  if (mine !== latest) return;
  for (const tile of tiles) tile.follow(artifacts);
  opener.hidden = !artifacts.length;
  none.hidden = !opener.hidden;
  opener.lastChild.textContent = artifacts.length;
  drawList(list, artifacts.reverse(), ({ id, title, name }) => `${id} ${title} ${name}`, (artifact) => artifactTile(artifact, view), () => {});
}

async function showFile(file_id, session_id = view.id) {
  const { preview } = await import("../preview.js");
  const address = (inline) => fileAddress(file_id, { session_id, inline });
  const { file, body, tools, fill } = await preview(address, (route, given) => act(route, { session_id, file_id, ...given }));
  side.show({ name: "file", title: file.name, tools, body, back: file.kind === "artifact" && showArtifacts });
  fill();
}

view.showFile = (id) => showFile(id).catch(report);

function showLinked() {
  const id = location.hash.match(/[#&]artifact=([a-z]+_[0-9a-f]+)/)?.[1];
  // A link that came by way of a merged incident means a file of that one.
  if (id) showFile(id, byId("overview")?.dataset.merged || view.id).catch(report);
}

view.refreshArtifacts = debounced(() => readArtifacts().catch(() => (isStale = true)));

onUpdate(({ reset }) => (reset || isStale) && view.refreshArtifacts());
opener.addEventListener("click", side.toggling("artifacts", showArtifacts));
addEventListener("hashchange", showLinked);
showLinked();
