import { byId, fill, make, rove } from "./dom.js";
import { trailOf } from "./trail.js";
import { counted, figure, flattened } from "./words.js";

const MAX_COLUMNS = 40;
const MAX_CELL_TEXT = 300;

/**
 * The items of one input or output. Choosing one follows its trail.
 * @param {Port} port
 * @param {View} view
 * @param {Show} show
 */
export function drawItems(port, { run, format }, show) {
  const names = [...new Set(port.rows.flatMap((row) => row.fields.map(([name]) => name)))];
  const columns = names.slice(0, MAX_COLUMNS);
  const hasFiles = port.rows.some((row) => row.files);
  const [culpritKey, culprit] = run?.culprit ?? [];

  const lines = port.rows.map((row) => {
    const cells = format === "Table" ? tableCells(row, columns) : [jsonCell(row)];
    const isCulprit = culpritKey === port.key && culprit === row.index;
    const number = make("th", { scope: "row" }, `${row.index}`, isCulprit && " ✕");
    const files = hasFiles && make("td", "other", row.files?.join("; "));
    const line = make("tr", { id: `item-${row.index}` }, number, ...cells, files);
    line.classList.toggle("culprit", isCulprit);
    Object.assign(line.dataset, { port: port.key, index: row.index });
    if (port.key) onChoice(line, () => show({ trail: trailOf(port.key, row.index) }));
    return line;
  });
  rove(lines)(lines.findIndex((line) => line.matches(".culprit")));

  const titles = [
    "#",
    ...(format === "Table" ? columns.map((name) => name ?? "(value)") : ["JSON"]),
    ...(hasFiles ? ["Files"] : []),
  ];
  const head = make("tr", {}, ...titles.map((title) => make("th", { scope: "col" }, title)));
  const body = make("tbody");
  fill(body, lines);
  const table = make(
    "table",
    { className: format, ariaLabel: "Items" },
    make("thead", {}, head),
    body,
  );
  const note = itemsLeftOut(port, format === "Table" ? names.length - columns.length : 0);
  return [
    note && make("p", "left-out", note),
    lines.length > 0 && make("div", { id: "items" }, table),
  ];
}

/** Light up those of the items on view that the trail passes. */
export function markItems(/** @type {Trail | undefined} */ trail) {
  for (const line of document.querySelectorAll("tr")) {
    const { port = "", index } = line.dataset;
    line.classList.toggle("lit", Boolean(trail?.hops.get(port)?.indexes.has(Number(index))));
  }
}

/** Scroll the table, and nothing around it, to the first item that is marked. */
export function revealItem() {
  const line = document.querySelector("tr.culprit") ?? document.querySelector("tr.lit");
  const items = byId("items");
  if (line instanceof HTMLElement) items.scrollTop = line.offsetTop - items.clientHeight / 2;
}

/**
 * @param {HTMLElement} line
 * @param {() => void} choose
 */
function onChoice(line, choose) {
  line.onclick = choose;
  line.onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    choose();
  };
}

/**
 * @param {Port} port
 * @param {number} hiddenColumns
 */
function itemsLeftOut({ count, rows }, hiddenColumns) {
  if (!count) return "No items.";
  const cut = rows.filter((row) => row.cut).length;
  return [
    rows.length < count &&
      `This page holds ${figure(rows.length)} of ${counted(count, "item")} here.`,
    cut > 0 && `Long values are cut in ${counted(cut, "item")}.`,
    hiddenColumns > 0 && `The JSON view has ${counted(hiddenColumns, "more field")}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/**
 * @param {Row} row
 * @param {(string | null)[]} columns
 */
function tableCells(row, columns) {
  const values = new Map(row.fields);
  return columns.map((name) => {
    const json = values.get(name) ?? "";
    const isText = json.startsWith('"') && json !== '""';
    const text = isText ? JSON.parse(json) : flattened(json);
    return make("td", isText ? "" : "other", text.slice(0, MAX_CELL_TEXT));
  });
}

/** @param {Row} row */
function jsonCell({ fields, cut }) {
  const [[firstName, value]] = fields;
  if (firstName === null) return make("td", {}, make("pre", {}, value));
  const members = fields.flatMap(([name, json], place) => [
    place ? ",\n  " : "\n  ",
    make("span", "key", JSON.stringify(name)),
    `: ${json.replaceAll("\n", "\n  ")}`,
  ]);
  return make("td", {}, make("pre", {}, "{", ...members, cut && "\n  …", "\n}"));
}
