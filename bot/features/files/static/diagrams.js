// Mermaid diagrams. One hidden frame draws them in turn, so no markup of an artifact enters this page.

import { element, report, say } from "./page.js";

const DRAW_MS = 60_000; // the first includes fetching Mermaid
const MARGIN = 22; // of its border and padding
let frame = null;
let queue = Promise.resolve();

function openFrame() {
  const node = element("iframe", { className: "diagram-frame", sandbox: "allow-scripts", src: "/artifacts/diagram-frame", tabIndex: -1, ariaHidden: true });
  const loaded = new Promise((resolve) => (node.onload = resolve));
  document.body.append(node);
  return { node, loaded };
}

/** `room` is the most that it may be wide. */
function request(text, room) {
  const { node, loaded } = (frame ??= openFrame());
  const { port1, port2 } = new MessageChannel();
  loaded.then(() => node.contentWindow?.postMessage({ text, room, ratio: Math.max(devicePixelRatio, 2) }, "*", [port2]));
  return new Promise((resolve) => {
    const timer = setTimeout(() => {
      node.remove();
      frame = null;
      resolve({ problem: "" });
    }, DRAW_MS);
    port1.onmessage = ({ data }) => {
      clearTimeout(timer);
      resolve(data);
    };
  });
}

/** `source` stays in view until it is drawn, and if it cannot be. A wide one fits at first, and a press enlarges it. */
export function diagram(text, source) {
  const holder = element("div", { className: "drawing" }, element("p", { className: "hint", role: "status" }, say("diagram_drawing")), source);
  const canvas = element("canvas");
  const zoom = element("button", { type: "button", ariaLabel: say("diagram_zoom"), title: say("diagram_zoom") }, canvas);
  const picture = element("div", { className: "diagram" }, zoom);

  async function draw(isWhole) {
    if (!holder.isConnected) return;
    const { width, pixels, problem } = await request(text, isWhole ? Infinity : Math.max(holder.clientWidth - MARGIN, 200));
    if (!pixels) return holder.replaceChildren(element("div", { className: "problem" }, say("diagram_failed"), problem && element("pre", {}, problem.slice(0, 400))), source);
    Object.assign(canvas, { width: pixels.width, height: pixels.height });
    canvas.getContext("2d").putImageData(pixels, 0, 0);
    canvas.style.width = `${width}px`;
    zoom.ariaPressed = isWhole;
    if (!picture.isConnected) holder.replaceChildren(picture);
  }

  const enqueue = (isWhole) => (queue = queue.then(() => draw(isWhole)).catch(report));
  zoom.onclick = () => enqueue(zoom.ariaPressed !== "true");
  enqueue(false);
  return holder;
}
