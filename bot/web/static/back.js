// The browser's Back closes what covers the page, such as a panel or a dialog, before it leaves the page.
//
// One extra history entry serves them all. Closing one by hand leaves that entry, since taking it back
// would cancel any navigation that has just begun. Back then steps over it.

const closers = [];
let isOnExtra = history.state === "extra";

function addEntry() {
  if (isOnExtra) return;
  history.replaceState("page", "");
  history.pushState("extra", "");
  isOnExtra = true;
}

export function closeOnBack(close) {
  if (!closers.includes(close)) closers.push(close);
  addEntry();
}

/** For when it has been closed in another way. */
export function forgetOnBack(close) {
  if (closers.includes(close)) closers.splice(closers.indexOf(close), 1);
}

addEventListener("popstate", ({ state }) => {
  const wentBack = isOnExtra && state === "page";
  isOnExtra = state === "extra";
  if (!wentBack) return;
  if (!closers.length) return history.back();
  closers.pop()();
  if (closers.length) addEntry();
});
