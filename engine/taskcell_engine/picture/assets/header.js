import { picture } from "./data.js";
import { byId, fill } from "./dom.js";
import { counted, dotted, duration, failureText, figure } from "./words.js";

/** Fill in what concerns the whole execution: the header, its failure, and what is left out. */
export function drawHeader() {
  const { name, id, status, mode, startedAt, stoppedAt, waitTill, error } = picture;
  const { runCount: runs, itemCount: items } = picture;
  document.title = `${name} · ${status}`;
  fill(byId("name"), [name]);
  byId("status").textContent = waitTill ? `${status} until ${moment(waitTill)}` : status;
  byId("status").className = `pill ${status === "crashed" ? "error" : status}`;
  byId("facts").textContent = dotted(
    counted(runs, "run"),
    counted(items, "item"),
    startedAt && stoppedAt && duration(Date.parse(stoppedAt) - Date.parse(startedAt)),
    startedAt && moment(startedAt),
    mode,
    id,
  );
  if (error) {
    byId("failure").hidden = false;
    fill(byId("failure"), [error.nodeName && `${error.nodeName}: `, failureText(error)]);
  }
  const rows = picture.runs.flatMap((run) => run.outputs.flatMap((port) => port.rows)).length;
  const held = [share(picture.runs.length, runs, "run"), share(rows, items, "item")];
  byId("left-out").textContent = `This page holds ${held.join(" and ")}.`;
}

/** In the reader's language and zone. */
function moment(/** @type {string} */ iso) {
  return new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
}

/** @type {(held: number, all: number, noun: string) => string} */
function share(held, all, noun) {
  return held < all ? `${figure(held)} of ${counted(all, noun)}` : `every ${noun}`;
}

/** The page follows the system's theme until the button is pressed. */
export function enableTheme() {
  const [button, system] = [byId("theme"), matchMedia("(prefers-color-scheme: dark)")];
  const setDark = (/** @type {boolean} */ isDark) => {
    button.ariaPressed = `${isDark}`;
    document.documentElement.style.colorScheme = isDark ? "dark" : "light";
  };
  button.onclick = () => setDark(button.ariaPressed !== "true");
  system.onchange = () => setDark(system.matches);
  setDark(system.matches);
}
