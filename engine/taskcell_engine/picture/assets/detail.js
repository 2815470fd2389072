import { outputsByKey, picture, runsByNode } from "./data.js";
import { byId, fill, make } from "./dom.js";
import { drawItems } from "./items.js";
import { STATE_NAMES, counted, dotted, duration, failureText, figure } from "./words.js";

/**
 * Describe the selected run, or say why its node has none.
 * @param {View} view
 * @param {Show} show
 */
export function drawDetail(view, show) {
  const { node, run } = view;
  const card = picture.nodes[node];
  const state = run?.state ?? card.state;
  const heading = make(
    "div",
    "heading",
    make("h2", {}, card.name),
    make("span", `pill ${state}`, STATE_NAMES[state]),
    run && make("span", "muted", runFacts(run)),
    run && card.runs > 1 && runPicker(run, show),
  );
  const why = make("p", "why", run?.why ?? card.reason?.text);
  const story = make(
    "div",
    { id: "story" },
    why,
    ...(run ? [...remarks(card, run), ...records(run)] : []),
  );
  fill(byId("detail"), [heading, story, ...(run ? itemsPart(run, view, show) : [])]);
}

/** @param {Run} run */
function runFacts({ step, ms, tries, cells }) {
  return dotted(
    `step ${figure(step)}`,
    duration(ms),
    tries > 1 && `${tries} tries`,
    cells.tasks > 0 &&
      `${counted(cells.tasks, "cell task")}: ${duration(cells.cpuSeconds * 1000)} CPU, ` +
        `${duration(cells.wallSeconds * 1000)} wall, ` +
        `${Math.round(cells.peakMemoryBytes / 2 ** 20)} MiB peak`,
  );
}

/**
 * @param {Run} run
 * @param {Show} show
 */
function runPicker(run, show) {
  const [runs, all] = [runsByNode[run.node], picture.nodes[run.node].runs];
  const options = runs.map((other) => {
    const text = `Run ${figure(other.index + 1)} of ${figure(all)}`;
    return make("option", { selected: other === run }, dotted(text, other.error && "failed"));
  });
  const picker = make("select", { id: "run", ariaLabel: "Run" }, ...options);
  picker.onchange = () => show({ run: runs[picker.selectedIndex] });
  const missing = all - runs.length;
  return make("span", "picker muted", missing > 0 && `${figure(missing)} left out `, picker);
}

/**
 * @param {Card} card
 * @param {Run} run
 */
function remarks({ mode, leftover }, { error, warnings }) {
  const warn = (/** @type {string} */ text) => make("p", "notice warning", text);
  return [
    mode === "disabled" && make("p", "notice", "It is disabled, so it passed its input on."),
    mode === "pinned" && make("p", "notice", "It is pinned, so these items stood in for its own."),
    error && make("p", "notice error", [failureText(error), error.description].join("\n").trim()),
    ...warnings.map(warn),
    leftover && warn(leftover),
  ];
}

/** Short ones start open, unless an error needs the room. */
function records(/** @type {Run} */ { error, failedTries, logLines, logs }) {
  const fold = (/** @type {string} */ title, /** @type {string[]} */ lines) =>
    lines.length > 0 &&
    make(
      "details",
      { open: !error && lines.length <= 3 },
      make("summary", {}, title),
      make("pre", {}, lines.join("\n")),
    );
  return [
    fold("Errors of earlier tries", failedTries),
    fold(`Log, ${counted(logLines, "line")}`, logs),
  ];
}

/**
 * @param {Run} run
 * @param {View} view
 * @param {Show} show
 */
function itemsPart(run, view, show) {
  const tabs = tabsOf(run);
  const holdsItems = (/** @type {Port} */ port) => port.count > 0 && run.outputs.includes(port);
  const chosen =
    tabs.find(({ port }) => port.key === view.port) ??
    tabs.find(({ port }) => holdsItems(port)) ??
    tabs.find(({ port }) => run.outputs.includes(port)) ??
    tabs[0];
  if (!chosen) return [];
  const ports = tabs.map((tab, place) =>
    make(
      "button",
      {
        id: `port-${place}`,
        ariaPressed: `${tab === chosen}`,
        onclick: () => show({ port: tab.port.key }),
      },
      tab.title,
      make("small", {}, ` (${figure(tab.port.count)})`),
    ),
  );
  const formats = /** @type {const} */ (["Table", "JSON"]).map((format) =>
    make(
      "button",
      { id: format, ariaPressed: `${format === view.format}`, onclick: () => show({ format }) },
      format,
    ),
  );
  const bar = make(
    "div",
    "bar",
    make("div", "segments", ...ports),
    make("div", "segments", ...formats),
  );
  return [bar, ...drawItems(chosen.port, view, show)];
}

/** @param {Run} run */
function tabsOf({ inputs, question, outputs }) {
  const fed = inputs.flatMap((feed, place) => {
    if (!feed) return [];
    const port = outputsByKey.get(feed.key)?.port ?? { ...feed, label: "", rows: [] };
    return [{ title: inputs.length > 1 ? `Input ${place + 1}` : "Input", port }];
  });
  return [
    ...fed,
    ...(question ? [{ title: "Input", port: question }] : []),
    ...outputs.map((port) => ({ title: port.label || "Output", port })),
  ];
}
