import { picture } from "./data.js";
import { byId, draw, fill, make, rove } from "./dom.js";
import { CARD_HEIGHT, CARD_WIDTH, drawWires } from "./wires.js";
import { MARKS, STATE_NAMES, counted, dotted, duration, figure } from "./words.js";
import { enableZoom } from "./zoom.js";

const MARGIN = 40;

/**
 * Draw the graph.
 * @param {Show} show
 * @returns {(view: View) => void} Marks the selected node and the trail on it.
 */
export function mountGraph(show) {
  const far = (/** @type {0 | 1} */ axis) => Math.max(...picture.nodes.map((n) => n.corner[axis]));
  const [width, height] = [far(0) + CARD_WIDTH + 2 * MARGIN, far(1) + CARD_HEIGHT + 2 * MARGIN];
  const sheet = draw("svg", {
    width,
    height,
    viewBox: `${-MARGIN} ${-MARGIN} ${width} ${height}`,
    "aria-hidden": "true",
  });
  const wires = drawWires();
  fill(sheet, wires);
  const cards = picture.nodes.map((card, node) => drawCard(card, () => show({ node })));
  const canvas = byId("canvas");
  fill(canvas, [sheet, ...cards]);
  byId("map").style.setProperty("--graph-height", `${height}px`);
  const moveStop = rove(cards, neighbour);
  enableZoom(width, height);

  return ({ node, trail }) => {
    const moved = !cards[node].ariaCurrent;
    const lit = new Set(Array.from(trail?.hops.values() ?? [], (hop) => hop.links.node));
    canvas.classList.toggle("tracing", Boolean(trail));
    cards.forEach((card, number) => {
      card.classList.toggle("lit", lit.has(number));
      card.ariaCurrent = number === node ? "true" : null;
    });
    picture.wires.forEach(({ source, output, target, items }, number) => {
      const isLit = items !== null && trail?.wires.has(`${source}:${output}:${target}`);
      wires[number].classList.toggle("lit", Boolean(isLit));
    });
    moveStop(node);
    if (moved) cards[node].scrollIntoView({ block: "nearest", inline: "nearest" });
  };
}

/**
 * @param {Card} card
 * @param {() => void} onclick
 */
function drawCard(card, onclick) {
  const outcome = card.reason?.brief ?? dotted(counted(card.items, "item"), duration(card.ms));
  const kind = dotted(
    card.runs > 1 && counted(card.runs, "run"),
    card.runs > 0 && card.mode,
    card.kind,
  );
  const element = make(
    "button",
    {
      className: `card ${card.state}`,
      title: card.name,
      ariaLabel: `${card.name}: ${STATE_NAMES[card.state]}, ${outcome}`,
      onclick,
    },
    card.firstStep !== null && make("span", "step", figure(card.firstStep)),
    make("span", "name", card.name),
    make("span", "mark", MARKS[card.state]),
    make("span", "kind", kind),
    make("span", "outcome", outcome),
  );
  const [x, y] = card.corner;
  Object.assign(element.style, {
    left: `${x + MARGIN}px`,
    top: `${y + MARGIN}px`,
    width: `${CARD_WIDTH}px`,
    height: `${CARD_HEIGHT}px`,
  });
  return element;
}

/**
 * Up and down go to the nearest card that way. Left and right go through the cards column by
 * column, so that they reach every one.
 * @param {number} from
 * @param {string} key
 */
function neighbour(from, key) {
  const corners = picture.nodes.map(({ corner: [x, y] }, node) => ({ x, y, node }));
  const { x, y } = corners[from];
  const across = { ArrowLeft: -1, ArrowRight: 1 }[key];
  const down = { ArrowUp: -1, ArrowDown: 1 }[key];
  if (across) {
    corners.sort((a, b) => a.x - b.x || a.y - b.y);
    return corners[corners.findIndex(({ node }) => node === from) + across]?.node ?? from;
  }
  if (!down) return undefined;
  const distance = (/** @type {typeof corners[0]} */ to) => Math.hypot(2 * (to.x - x), to.y - y);
  const ahead = corners.filter((to) => (to.y - y) * down > 0);
  return ahead.sort((a, b) => distance(a) - distance(b))[0]?.node ?? from;
}
