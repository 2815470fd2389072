// Every method prints to the task's log.
import { ask, input, load } from "#core";

const INDENT = "  ";
const SHORTEST_LINE = 16;

let room = input.context.printLimit ?? Infinity;
let indentation = "";
/** @type {Map<string, number>} */
const counts = new Map();
/** @type {Map<string, number>} */
const startTimes = new Map();

/**
 * @param {unknown[]} args
 * @returns {string}
 */
function format(args) {
  // Most lines need no formatter, which takes a while to load.
  const plain = args.every(isPlain) && !(args.length > 1 && String(args[0]).includes("%"));
  return plain ? args.map(String).join(" ") : load("inspect").format(...args);
}

/** @param {unknown} value */
function isPlain(value) {
  return Object(value) !== value && typeof value !== "bigint" && !Object.is(value, -0);
}

/** @param {unknown[]} args */
function log(...args) {
  if (room < 0) return;
  const text = format(args);
  const line = indentation ? indentation + text.replaceAll("\n", `\n${indentation}`) : text;
  ask("log", line.slice(0, room));
  room -= Math.max(line.length, SHORTEST_LINE);
  if (room < 0) ask("log", "[the script printed too much, and the rest is left out]");
}

/** @param {unknown[]} label */
function group(...label) {
  if (label.length > 0) log(...label);
  indentation += INDENT;
}

/** @type {(label?: string, ...args: unknown[]) => void} */
function timeLog(label = "default", ...args) {
  const start = startTimes.get(label);
  if (start === undefined) log(`No timer is called '${label}'`);
  else log("%s: %sms", label, (ask("now") - start).toFixed(3), ...args);
}

/**
 * @param {unknown} data
 * @param {string[]} [columns]
 */
function table(data, columns) {
  if (typeof data !== "object" || data === null) return log(data);
  const rows =
    data instanceof Map ? [...data] : Object.entries(data instanceof Set ? [...data] : data);
  const records = rows.map(([, row]) => (Object(row) === row ? row : { Values: row }));
  const keys = columns ?? [...new Set(records.flatMap(Object.keys))];
  const { inspect } = load("inspect");
  /** @type {(record: Record<string, unknown>, key: string) => string} */
  const cell = (record, key) =>
    key in record ? inspect(record[key], { depth: 0, breakLength: Infinity }) : "";
  const body = records.map((record, row) => [
    String(rows[row][0]),
    ...keys.map((key) => cell(record, key)),
  ]);
  log(drawTable(["(index)", ...keys], body));
}

/**
 * @param {string[]} head
 * @param {string[][]} body
 */
function drawTable(head, body) {
  const widths = head.map((title, column) =>
    body.reduce((width, row) => Math.max(width, row[column].length), title.length),
  );
  /** @param {string[]} row */
  const line = (row) => `│ ${row.map((text, column) => text.padEnd(widths[column])).join(" │ ")} │`;
  /** @param {string} corners */
  const rule = ([left, middle, right]) =>
    left + widths.map((width) => "─".repeat(width + 2)).join(middle) + right;
  return [rule("┌┬┐"), line(head), rule("├┼┤"), ...body.map(line), rule("└┴┘")].join("\n");
}

export const console = {
  log,
  info: log,
  warn: log,
  error: log,
  debug: log,
  dirxml: log,
  table,
  group,
  groupCollapsed: group,
  timeLog,
  clear() {},

  groupEnd() {
    indentation = indentation.slice(INDENT.length);
  },

  /** @type {(value: unknown, options?: object) => void} */
  dir(value, options) {
    log(load("inspect").inspect(value, options));
  },

  /** @param {unknown[]} args */
  trace(...args) {
    log(Object.assign(new Error(format(args)), { name: "Trace" }).stack);
  },

  /** @type {(condition: unknown, ...args: unknown[]) => void} */
  assert(condition, ...args) {
    if (!condition) log(args.length > 0 ? `Assertion failed: ${format(args)}` : "Assertion failed");
  },

  count(label = "default") {
    counts.set(label, (counts.get(label) ?? 0) + 1);
    log(`${label}: ${counts.get(label)}`);
  },

  countReset(label = "default") {
    counts.delete(label);
  },

  time(label = "default") {
    startTimes.set(label, ask("now"));
  },

  timeEnd(label = "default") {
    timeLog(label);
    startTimes.delete(label);
  },
};
