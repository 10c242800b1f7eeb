// Times and numbers, as people read them.

import { element, now, say } from "./page.js";

const locale = document.documentElement.lang;
const UNITS = [["days", 86400], ["hours", 3600], ["minutes", 60]];

// The zone in which Sitrep writes its cards, so that a page never mixes two.
const timeZone = known(document.body.dataset.zone);
const days = new Intl.DateTimeFormat(locale, { timeZone, dateStyle: "medium" });
const offsets = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "shortOffset" });

/** An old browser may lack a zone that Sitrep has. */
function known(timeZone) {
  try {
    return new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
  } catch {
    return "UTC";
  }
}

export const day = (seconds) => days.format(seconds * 1000);

/** With its zone, as in "09:30 UTC+8", and with its day unless that is today. */
export function moment(seconds, parts = {}) {
  const date = new Date(seconds * 1000);
  const year = Math.abs(seconds - now()) > 180 * 86400 ? "numeric" : undefined;
  const dated = day(seconds) === day(now()) ? {} : { year, month: "short", day: "numeric" };
  const text = date.toLocaleString(locale, { timeZone, ...dated, hour: "2-digit", minute: "2-digit", hourCycle: "h23", ...parts });
  const offset = offsets.formatToParts(date).find(({ type }) => type === "timeZoneName").value;
  return `${text} ${offset.replace("GMT", "UTC").replace(/\+0$/, "")}`;
}

/** Its tooltip gives the device's time. */
export function clock(seconds, parts = {}) {
  const date = new Date(seconds * 1000);
  return element("time", { dateTime: date.toISOString(), title: date.toString() }, moment(seconds, parts));
}

export function duration(seconds) {
  const [unit, size] = UNITS.find(([, size]) => seconds >= size) ?? ["seconds", 1];
  return say(unit, { count: Math.floor(seconds / size) });
}

export const age = (at) => (now() - at < 60 ? say("now") : duration(now() - at));

export const short = (count) => count.toLocaleString(locale, { notation: "compact" });

export function size(bytes) {
  const [unit, count] = bytes >= 2 ** 20 ? ["MB", bytes / 2 ** 20] : bytes >= 1024 ? ["KB", bytes / 1024] : ["B", bytes];
  return `${count.toLocaleString(locale, { maximumFractionDigits: 1 })} ${unit}`;
}

export function tokens({ input_tokens, output_tokens }) {
  return say("tokens", { input: short(input_tokens), output: short(output_tokens) });
}

export const incidentName = (number) => `INC-${number}`;
