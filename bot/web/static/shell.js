// The frame around every signed-in page. On a phone, its sidebar is a drawer.

import { closeOnBack, forgetOnBack } from "./back.js";
import { byId, isComposing } from "./page.js";
import * as sessions from "./panels/sessions.js";

const closeDrawer = () => showDrawer(false);

function showDrawer(open) {
  (open ? closeOnBack : forgetOnBack)(closeDrawer);
  document.body.classList.toggle("drawer", open);
  byId("content").inert = open;
  byId(open ? "close-sidebar" : "open-sidebar").focus();
  if (open) sessions.refresh();
}

byId("open-sidebar").addEventListener("click", () => showDrawer(true));
for (const id of ["close-sidebar", "shade"]) byId(id).addEventListener("click", () => showDrawer(false));
matchMedia("(min-width: 860px)").addEventListener("change", () => byId("content").inert && showDrawer(false));
byId("skip").addEventListener("click", () => byId("content").focus());

const openMenu = () => document.querySelector(".menu[open]");

// First, so that a dialog which the click opens gives the focus back to something visible.
function closeMenu({ target }) {
  const menu = openMenu();
  if (!menu || menu.firstElementChild.contains(target)) return;
  menu.open = false;
  if (menu.contains(target)) menu.firstElementChild.focus();
}
addEventListener("click", closeMenu, { capture: true });

addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || isComposing(event)) return;
  if (openMenu()) closeMenu({ target: openMenu() });
  else if (byId("content").inert) showDrawer(false);
});
