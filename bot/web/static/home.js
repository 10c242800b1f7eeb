import "./starting.js";
import { api, byId, poll } from "./page.js";
import { drawIncidents } from "./panels/incidents.js";
import { drawNeeds } from "./panels/needs.js";
import { drawParts, drawServices } from "./panels/parts.js";
import * as sessions from "./panels/sessions.js";
import { drawStatusPages } from "./panels/status-pages.js";

const POLL_MS = 4000;

function draw(home) {
  byId("offline").hidden = true;
  drawNeeds(home.needs_you, home.more_needs);
  drawIncidents(home.incidents, home.more_incidents, home.unrouted_count);
  drawStatusPages(home);
  drawParts(byId("platforms"), home.platforms);
  drawParts(byId("environments"), home.environments);
  drawServices(byId("agents"), home.agents);
  drawServices(byId("mcp-servers"), home.mcp_servers);
  byId("no-platforms").hidden = home.platforms.length > 0;
}

const refresh = poll(POLL_MS, () => api("console/home"), draw, () => (byId("offline").hidden = false));
byId("needs").addEventListener("pressed", () => {
  refresh();
  sessions.refresh();
});
