import { picture } from "./data.js";
import { draw, fill } from "./dom.js";
import { figure } from "./words.js";

/** @typedef {{path: string, labelAt: [x: number, y: number], leading: number}} Route */

export const [CARD_WIDTH, CARD_HEIGHT] = picture.cardSize;

const TURN = 14;
// What fits between two cards.
const LABEL_TEXT = 10;

/** One group for each of the picture's wires, in their order. */
export function drawWires() {
  const outputs = picture.nodes.map(() => 1);
  const inputs = picture.nodes.map(() => 1);
  const leaving = picture.nodes.map(() => 0);
  for (const { source, output, target, input } of picture.wires) {
    leaving[source] += 1;
    outputs[source] = Math.max(outputs[source], output + 1);
    inputs[target] = Math.max(inputs[target], input + 1);
  }
  return picture.wires.map((wire) => {
    const [x1, y1] = picture.nodes[wire.source].corner;
    const [x2, y2] = picture.nodes[wire.target].corner;
    if (wire.items === null) return drawAttachment(x1, y1, x2, y2);
    const from = y1 + (CARD_HEIGHT * (wire.output + 1)) / (outputs[wire.source] + 1);
    const to = y2 + (CARD_HEIGHT * (wire.input + 1)) / (inputs[wire.target] + 1);
    const route =
      x2 > x1 + CARD_WIDTH
        ? forwards(x1 + CARD_WIDTH, from, x2, to, leaving[wire.source] > 1)
        : backwards(x1 + CARD_WIDTH, from, x2, to, laneBetween(y1, y2));
    const group = draw("g", { class: wire.items ? "wire" : "wire empty" });
    const count = picture.nodes[wire.source].runs ? figure(wire.items) : "";
    const labels = [wire.label, count].filter(Boolean).map((text, line) => {
      const label = draw("text", {
        x: route.labelAt[0],
        y: route.labelAt[1] + line * route.leading,
      });
      fill(label, [text.length > LABEL_TEXT ? `${text.slice(0, LABEL_TEXT - 1)}…` : text]);
      return label;
    });
    const head = draw("path", { class: "head", d: `M${x2},${to} l-6,-3.5 v7 z` });
    group.append(draw("path", { d: route.path }), head, ...labels);
    return group;
  });
}

/** @type {(x1: number, y1: number, x2: number, y2: number) => SVGElement} */
function drawAttachment(x1, y1, x2, y2) {
  const [from, to, bottom] = [x1 + CARD_WIDTH / 2, x2 + CARD_WIDTH / 2, y2 + CARD_HEIGHT];
  const group = draw("g", { class: "wire attachment" });
  const path = `M${from},${y1} C${from},${y1 - 36} ${to},${bottom + 36} ${to},${bottom}`;
  group.append(draw("path", { d: path }));
  return group;
}

/** @type {(x1: number, y1: number, x2: number, y2: number, forks: boolean) => Route} */
function forwards(x1, y1, x2, y2, forks) {
  const middle = (x1 + x2) / 2;
  const path = `M${x1},${y1} C${middle},${y1} ${middle},${y2} ${x2 - 5},${y2}`;
  // Two lines stand on either side of a level wire, and close together across a steep one.
  if (Math.abs(y1 - y2) < 24) return { path, labelAt: [middle, (y1 + y2) / 2 - 6], leading: 19 };
  // Wires bunch where they fork and cross in the middle, so the label is where this one is alone.
  const t = forks ? 0.7 : 0.3;
  const x = x1 * (1 - t) ** 3 + 3 * t * (1 - t) * middle + x2 * t ** 3;
  const y = y1 + (y2 - y1) * t ** 2 * (3 - 2 * t);
  return { path, labelAt: [Math.min(x, Math.max(middle, x2 - 32)), y], leading: 12 };
}

/** The height at which a wire runs back: between the two cards if there is room, else below. */
function laneBetween(/** @type {number} */ top1, /** @type {number} */ top2) {
  const [upper, lower] = [Math.min(top1, top2), Math.max(top1, top2)];
  return top2 > top1 && lower - upper > CARD_HEIGHT
    ? (upper + CARD_HEIGHT + lower) / 2
    : lower + CARD_HEIGHT + 18;
}

/** @type {(x1: number, y1: number, x2: number, y2: number, lane: number) => Route} */
function backwards(x1, y1, x2, y2, lane) {
  const [right, left] = [x1 + TURN, x2 - TURN - 6];
  const [out, back] = [Math.sign(lane - y1) * TURN, Math.sign(lane - y2) * TURN];
  return {
    path:
      `M${x1},${y1} Q${right},${y1} ${right},${y1 + out} V${lane - out} ` +
      `Q${right},${lane} ${right - TURN},${lane} H${left + TURN} ` +
      `Q${left},${lane} ${left},${lane - back} V${y2 + back} Q${left},${y2} ${x2 - 5},${y2}`,
    labelAt: [Math.max(x1 - CARD_WIDTH / 2, (left + right) / 2), lane - 4],
    leading: 19,
  };
}
