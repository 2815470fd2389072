// Holds what is selected, and draws the parts of the page again when that changes.

import { picture, runsByNode } from "./data.js";
import { drawDetail } from "./detail.js";
import { byId } from "./dom.js";
import { mountGraph } from "./graph.js";
import { drawHeader, enableTheme } from "./header.js";
import { markItems, revealItem } from "./items.js";
import { drawLineage } from "./lineage.js";
import { mountSteps } from "./steps.js";

/** @type {View} */
const current = { node: 0, run: undefined, port: undefined, format: "Table", trail: undefined };

drawHeader();
enableTheme();
const markers = [mountGraph(update), mountSteps(update)];
const opening = picture.runs.findLast((run) => run.error) ?? picture.runs.at(-1);
update({ node: opening?.node ?? 0, run: opening, trail: undefined });

document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape" && current.trail) update({ trail: undefined });
});

/** @type {Show} */
function update(change) {
  const moves = "node" in change || "run" in change;
  if (moves) Object.assign(current, { port: undefined }, openingRun(change.node ?? current.node));
  Object.assign(current, change);
  for (const mark of markers) mark(current);
  if ("trail" in change) drawLineage(current.trail, update);
  if (moves || "port" in change || "format" in change) redrawDetail();
  else markItems(current.trail);
  if (moves) byId("detail").scrollTop = 0;
}

/**
 * A node opens where the trail passes it, or else at its last failure, or else at its last run.
 * @param {number} node
 */
function openingRun(node) {
  const runs = runsByNode[node];
  const hop = [...(current.trail?.hops.values() ?? [])].find(({ links }) => links.node === node);
  const onTrail = runs.find((run) => run.index === hop?.links.run);
  if (onTrail) return { run: onTrail, port: hop?.links.key };
  return { run: runs.findLast((run) => run.error) ?? runs.at(-1) };
}

function redrawDetail() {
  const focused = byId("detail").contains(document.activeElement) && document.activeElement?.id;
  drawDetail(current, update);
  markItems(current.trail);
  revealItem();
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}
