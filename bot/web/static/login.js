import { byId, call, kept } from "./page.js";

// Chat apps and terminals often take a closing bracket or full stop into a link.
const token = () => location.hash.match(/^[^=]*?(sitrep\w*)/)?.[1];

// The link with the token opens in another tab, so the page that was asked for goes in a cookie.
if (new URLSearchParams(location.search).has("next")) {
  const { target, minutes } = byId("login").dataset;
  const page = target + (token() ? "" : location.hash);
  document.cookie = `sitrep_return=${encodeURIComponent(page)}; Path=/login; Max-Age=${minutes * 60}; SameSite=Lax`;

  // What was being written stays in this tab, so it goes back once another tab has signed in.
  byId("writing").hidden = !kept.holdsWriting();
  const goBack = async () => {
    if (document.hidden || token() || byId("carry-on")) return;
    const home = await fetch("/", { method: "HEAD", redirect: "manual" }).catch(() => null);
    if (home?.ok) location.replace(page);
  };
  addEventListener("focus", goBack);
  document.addEventListener("visibilitychange", goBack);
}

if (byId("carry-on") && location.hash && !token()) byId("carry-on").hash = location.hash;

function show(problem = "") {
  byId("ready").hidden = !token();
  byId("how").hidden = Boolean(token());
  byId("problem").hidden = !problem;
  byId("problem").textContent = problem;
  byId("sign-in").disabled = false;
  byId("sign-in").focus();
}

byId("sign-in").addEventListener("click", async () => {
  byId("sign-in").disabled = true;
  try {
    const { next } = await call("/login", { token: token() });
    location.replace(next);
  } catch (error) {
    if (error.code === "bad_link") history.replaceState(null, "", "/login");
    show(error.message);
  }
});
// An installed console has no address bar, and on an iPhone no link opens in it.
byId("pasting").hidden = !matchMedia("(display-mode: standalone)").matches;
byId("pasted").addEventListener("input", ({ target }) => {
  const pasted = target.value.match(/sitrep_link_[0-9a-f]{48}/)?.[0];
  if (!pasted) return;
  target.value = "";
  location.hash = pasted;
});
addEventListener("hashchange", () => show());
show();
