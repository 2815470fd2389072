import { byId } from "./dom.js";

/** @type {Picture} */
export const picture = JSON.parse(byId("data").textContent);

/** For each node, those of its runs that the page holds. @type {Run[][]} */
export const runsByNode = picture.nodes.map(() => []);

/** @type {Map<string, {run: Run, port: Port}>} */
export const outputsByKey = new Map();

for (const run of picture.runs) {
  runsByNode[run.node].push(run);
  for (const port of run.outputs) outputsByKey.set(port.key, { run, port });
}
