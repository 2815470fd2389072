import { byId } from "./dom.js";

// Smaller than this, a first look shows a part that can be read instead of the whole.
const READABLE = 0.6;
const ZOOM_STEP = 1.25;

/** Let the graph be zoomed by buttons and keys, and dragged. */
export function enableZoom(/** @type {number} */ width, /** @type {number} */ height) {
  const viewport = byId("viewport");
  let scale = 1;
  const fitting = () => Math.min(viewport.offsetWidth / width, viewport.offsetHeight / height, 1);
  const zoomTo = (/** @type {number} */ wanted) => {
    const next = Math.min(Math.max(wanted, Math.min(fitting(), 0.2)), 2);
    const [halfWidth, halfHeight] = [viewport.clientWidth / 2, viewport.clientHeight / 2];
    const left = ((viewport.scrollLeft + halfWidth) * next) / scale - halfWidth;
    const top = ((viewport.scrollTop + halfHeight) * next) / scale - halfHeight;
    scale = next;
    byId("canvas").style.zoom = `${scale}`;
    viewport.scrollTo(left, top);
  };
  byId("zoom-in").onclick = () => zoomTo(scale * ZOOM_STEP);
  byId("zoom-out").onclick = () => zoomTo(scale / ZOOM_STEP);
  byId("zoom-fit").onclick = () => zoomTo(fitting());
  document.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
    const button = { "+": "zoom-in", "=": "zoom-in", "-": "zoom-out", 0: "zoom-fit" }[key];
    if (button && !ctrlKey && !metaKey) byId(button).click();
  });
  viewport.addEventListener("pointermove", (event) => {
    if (event.pointerType === "mouse" && event.buttons === 1)
      viewport.scrollBy(-event.movementX, -event.movementY);
  });
  zoomTo(Math.max(fitting(), READABLE));
}
