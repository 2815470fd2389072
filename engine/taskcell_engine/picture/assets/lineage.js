import { outputsByKey, picture } from "./data.js";
import { byId, fill, make, rove } from "./dom.js";
import { counted, dotted, figure, flattened } from "./words.js";

// From each end of a long trail.
const HOPS_SHOWN = 25;
const PREVIEWS = 3;

/**
 * List the trail, from the chosen item backwards.
 * @param {Trail | undefined} trail
 * @param {Show} show
 */
export function drawLineage(trail, show) {
  const hops = [...(trail?.hops.values() ?? [])];
  const missing = hops.length - 2 * HOPS_SHOWN;
  const kept = missing > 0 ? hops.toSpliced(HOPS_SHOWN, missing) : hops;
  const buttons = kept.map((hop) => drawHop(hop, show));
  const lines = buttons.map((button) => make("li", {}, button));
  if (missing > 0)
    lines.splice(HOPS_SHOWN, 0, make("li", "gap", `${counted(missing, "run")} more`));
  fill(byId("hops"), lines);
  rove(buttons);
  byId("trail-summary").textContent = trail
    ? summarise(hops, trail.isComplete)
    : "Choose an item to light up its ancestors, back to the trigger.";
}

/**
 * @param {Hop[]} hops
 * @param {boolean} isComplete
 */
function summarise([, ...earlier], isComplete) {
  const items = earlier.reduce((sum, hop) => sum + hop.indexes.size, 0);
  const nodes = new Set(earlier.map((hop) => hop.links.node)).size;
  const found = `${counted(items, "ancestor")} in ${counted(nodes, "node")}.`;
  if (isComplete) return items ? found : "It has no ancestors.";
  return `At least ${found} The rest is too much for this page: use taskcell executions trace.`;
}

/**
 * @param {Hop} hop
 * @param {Show} show
 */
function drawHop({ links, indexes, ends }, show) {
  const { name, runs } = picture.nodes[links.node];
  const output = outputsByKey.get(links.key);
  const rows = output?.port.rows.filter((row) => indexes.has(row.index)).slice(0, PREVIEWS) ?? [];
  const [only] = indexes;
  const place = dotted(
    runs > 1 && `run ${figure(links.run + 1)}`,
    links.label,
    indexes.size > 1 ? counted(indexes.size, "item") : `item ${only}`,
  );
  const rest = rows.length
    ? `and ${figure(indexes.size - rows.length)} more`
    : "left out of this page";
  return make(
    "button",
    {
      ariaDisabled: output ? null : "true",
      onclick: () => output && show({ node: links.node, run: output.run, port: links.key }),
    },
    make("span", "name", name),
    make("small", {}, place),
    ...rows.map((row) => make("code", {}, preview(row))),
    rows.length < indexes.size && make("span", "note", rest),
    ends && make("span", "note", links.deadEnd),
  );
}

/** @param {Row} row */
function preview({ fields }) {
  const members = fields
    .slice(0, 8)
    .map(([name, json]) => (name === null ? "" : `${name}: `) + flattened(json));
  return members.join(", ").slice(0, 200);
}
