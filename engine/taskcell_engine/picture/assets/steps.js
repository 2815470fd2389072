import { picture } from "./data.js";
import { byId, fill, make, rove } from "./dom.js";
import { MARKS, STATE_NAMES, counted, duration, figure } from "./words.js";

/**
 * List the runs in their order, and then the nodes that have none.
 * @param {Show} show
 * @returns {(view: View) => void} Marks the selected one.
 */
export function mountSteps(show) {
  const idle = picture.nodes.flatMap((card, node) => (card.runs ? [] : [node]));
  const ran = picture.runs.map((run) => {
    const { name, runs } = picture.nodes[run.node];
    return make(
      "button",
      { className: run.state, onclick: () => show({ node: run.node, run }) },
      make("span", "step", figure(run.step)),
      make("span", "name", name, runs > 1 && make("small", {}, ` run ${figure(run.index + 1)}`)),
      run.state !== "success" &&
        make("span", { className: "mark", title: STATE_NAMES[run.state] }, MARKS[run.state]),
      make("span", "time", duration(run.ms)),
    );
  });
  const unrun = idle.map((node) =>
    make(
      "button",
      { className: "idle", onclick: () => show({ node }) },
      make("span", "step", "–"),
      make("span", "name", picture.nodes[node].name),
      make("span", "time", picture.nodes[node].reason?.brief),
    ),
  );
  const gapBefore = (/** @type {number} */ place) => {
    const next = picture.runs[place]?.step ?? picture.runCount + 1;
    const missing = next - (picture.runs[place - 1]?.step ?? 0) - 1;
    return missing > 0 && make("li", "gap", `${counted(missing, "run")} left out`);
  };
  fill(byId("steps"), [
    ...ran.flatMap((button, place) => [gapBefore(place), make("li", {}, button)]),
    gapBefore(ran.length),
    idle.length > 0 && make("li", "heading", STATE_NAMES.idle),
    ...unrun.map((button) => make("li", {}, button)),
  ]);
  const buttons = [...ran, ...unrun];
  const moveStop = rove(buttons);
  let selected = buttons[0];

  return ({ node, run }) => {
    const place = run ? picture.runs.indexOf(run) : ran.length + idle.indexOf(node);
    selected.ariaCurrent = null;
    selected = buttons[place];
    selected.ariaCurrent = "true";
    selected.scrollIntoView({ block: "nearest" });
    moveStop(place);
  };
}
