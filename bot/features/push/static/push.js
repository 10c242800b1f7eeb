// The switch for notifications in this browser. Its push service is contacted only once that is on.

import { byId, call, person, report, say, toast } from "./page.js";

const WANTED_BY = "push"; // in localStorage: the person who turned it on
const SUBSCRIBE_MS = 20_000;
const box = byId("push");
const isSupported = "PushManager" in window && "Notification" in window && "serviceWorker" in navigator;
let work = Promise.resolve();

/** One change at a time, so that the last press decides. */
const inTurn = (change) => (work = work.then(change).catch(report));

const base64url = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

async function browserSubscription(key) {
  await navigator.serviceWorker.register("/service-worker.js");
  const { pushManager } = await navigator.serviceWorker.ready;
  const old = await pushManager.getSubscription();
  if (old && base64url(old.options.applicationServerKey) === key) return old;
  await old?.unsubscribe();
  return pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: key });
}

async function subscribe() {
  const { key } = await call("/push/key");
  // A browser that cannot reach its push service may never answer.
  const late = new Promise((resolve) => setTimeout(resolve, SUBSCRIBE_MS));
  const subscription = await Promise.race([browserSubscription(key), late]).catch(() => null);
  if (!subscription) throw new Error(say("push_unreachable"));
  await call("/push/subscribe", subscription.toJSON());
}

async function forget() {
  localStorage.removeItem(WANTED_BY);
  const registration = await navigator.serviceWorker.getRegistration();
  await (await registration?.pushManager.getSubscription())?.unsubscribe();
  for (const shown of (await registration?.getNotifications()) ?? []) shown.close();
}

async function turnOn(permission) {
  try {
    if ((await permission) !== "granted") throw new Error(say("push_blocked"));
    await subscribe();
  } catch (error) {
    box.checked = false;
    throw error;
  }
  localStorage.setItem(WANTED_BY, person);
  toast(say("push_on"));
}

async function turnOff() {
  await call("/push/unsubscribe", {}).catch((error) => {
    box.checked = true;
    throw error;
  });
  await forget();
}

box.addEventListener("change", () => {
  if (!isSupported) {
    box.checked = false;
    toast(say(isSecureContext ? "push_unsupported" : "push_needs_https"));
  } else if (box.checked) {
    const permission = Notification.requestPermission(); // browsers ask only during the press itself
    inTurn(() => turnOn(permission));
  } else inTurn(turnOff);
});

// Sent again with each page, since the sign-in, the language or the browser's address may be new.
const wantedBy = isSupported && localStorage.getItem(WANTED_BY);
box.checked = wantedBy === person && Notification.permission === "granted";
if (box.checked) inTurn(subscribe);
else if (wantedBy) inTurn(forget);

byId("sign-out").addEventListener("click", () => {
  if (box.checked) inTurn(forget);
  box.checked = false;
});
