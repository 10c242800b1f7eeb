// Runs in a sandboxed frame. It gets a diagram's text, and answers with nothing but pixels.

const MOST_PIXELS = 8e6;
const MOST_SIDE = 8000;
const MOST_CHARS = 50_000;
let count = 0;

async function draw({ text, room, ratio }) {
  // Mermaid would draw its own complaint, as if that were the diagram.
  if (text.length > MOST_CHARS) throw new Error(`${text.length} > ${MOST_CHARS}`);
  mermaid.initialize({ startOnLoad: false, securityLevel: "strict", suppressErrorRendering: true, htmlLabels: false, fontFamily: "sans-serif" });
  const { svg: markup } = await mermaid.render(`diagram-${++count}`, text);
  const svg = new DOMParser().parseFromString(markup, "text/html").querySelector("svg");
  const { width, height } = svg.viewBox.baseVal;
  // At the size at which it is shown, since shrinking pixels loses thin lines.
  const shown = Math.min(width, room);
  const scale = Math.min((shown / width) * ratio, Math.sqrt(MOST_PIXELS / (width * height)), MOST_SIDE / Math.max(width, height));
  const canvas = Object.assign(document.createElement("canvas"), { width: Math.ceil(width * scale), height: Math.ceil(height * scale) });
  svg.removeAttribute("style");
  for (const side of ["width", "height"]) svg.setAttribute(side, canvas[side]);
  const image = new Image();
  await new Promise((onload, onerror) => {
    Object.assign(image, { onload, onerror, src: `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(svg))}` });
  });
  const context = canvas.getContext("2d", { willReadFrequently: true });
  context.drawImage(image, 0, 0);
  return { width: shown, pixels: context.getImageData(0, 0, canvas.width, canvas.height) };
}

addEventListener("message", async ({ source, data, ports: [port] }) => {
  if (source === parent) port.postMessage(await draw(data).catch((error) => ({ problem: String(error.message ?? "") })));
});
