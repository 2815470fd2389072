// The methods of both Luxon's DateTime and Date. One that gives a date keeps the kind it was given.
import { load } from "#core";

import { readStandardDate } from "../../dates.js";
import { fail } from "../errors.js";
import { isDateTime } from "../values.js";

/** @typedef {import("luxon").DateTime<boolean>} DateTime */
/** @typedef {DateTime | Date} Moment */

/** @returns {typeof import("luxon").DateTime} */
const luxon = () => load("luxon").DateTime;

const SECONDS_PER_DAY = 86_400;
const EXCEL_DAY_OF_EPOCH = 25_569;

/** @type {Record<string, (value: number) => number>} */
const TO_MILLISECONDS = {
  ms: (value) => value,
  s: (value) => value * 1000,
  us: (value) => value / 1000,
  excel: (value) => (value - EXCEL_DAY_OF_EPOCH) * SECONDS_PER_DAY * 1000,
};

const LUXON_UNIT = /^(?:(?:milli)?second|minute|hour|day|week|month|quarter|year)s?$/;
/** @type {Record<string, string | undefined>} */
const SHORT_UNITS = {
  ...{ ms: "millisecond", sec: "second", secs: "second" },
  ...{ min: "minute", mins: "minute", hr: "hour", hrs: "hour" },
};

/** @type {(unit: string) => any} Luxon itself checks the unit. */
const fullUnit = (unit) => SHORT_UNITS[unit] ?? unit;

/** @type {(value: number, format?: string) => DateTime} */
export function fromTimestamp(value, format = "ms") {
  if (!Object.hasOwn(TO_MILLISECONDS, format)) {
    fail(`a number's toDateTime() takes 'ms', 's', 'us' or 'excel', not '${format}'`);
  }
  return luxon().fromMillis(TO_MILLISECONDS[format](value));
}

/** @type {(text: string, format?: unknown) => DateTime} */
export function fromText(text, format) {
  if (format) {
    if (typeof format !== "string") fail("the format for toDateTime() must be text");
    const isTimestamp = Object.hasOwn(TO_MILLISECONDS, format);
    return isTimestamp ? fromTimestamp(Number(text), format) : luxon().fromFormat(text, format);
  }
  return readStandardDate(text.trim()) ?? toDateTime(parseDate(text));
}

/** @param {string} text */
export function parseDate(text) {
  const date = new Date(text);
  if (Number.isNaN(date.getTime())) fail(`'${text.slice(0, 100)}' cannot be read as a date`);
  return date;
}

/** @type {(moment: Moment) => DateTime} */
const toDateTime = (moment) => (isDateTime(moment) ? moment : luxon().fromJSDate(moment));

/** @type {(moment: Moment, change: (date: DateTime) => DateTime) => Moment} */
const changed = (moment, change) =>
  isDateTime(moment) ? change(moment) : change(toDateTime(moment)).toJSDate();

/** @type {(amount?: number, unit?: string) => import("luxon").DurationLike} */
const amountOf = (amount = 0, unit = "minutes") => ({ [fullUnit(unit)]: amount });

/** @param {any[]} args An amount and a unit, or one thing that Luxon takes for a duration. */
const duration = (args) => (args.length === 1 ? args[0] : amountOf(args[0], args[1]));

/** @type {(moment: Moment, part?: string) => unknown} */
function extract(moment, part = "week") {
  // n8n counts this one part in UTC, whatever the date's zone.
  if (part === "yearDayNumber") return toDateTime(moment).toUTC().ordinal;
  const field = part === "week" ? "weekNumber" : fullUnit(part);
  return toDateTime(moment).get(LUXON_UNIT.test(field) ? field.replace(/s$/, "") : field);
}

/** @type {(moment: Moment, ...bounds: unknown[]) => boolean | undefined} */
function isBetween(moment, ...bounds) {
  if (bounds.length !== 2) fail("isBetween() takes two dates");
  const times = bounds.map((bound) => {
    if (typeof bound === "string") return Date.parse(bound);
    return bound instanceof Date || isDateTime(bound) ? bound.valueOf() : NaN;
  });
  if (times.some(Number.isNaN)) return undefined;
  return Math.min(...times) < moment.valueOf() && moment.valueOf() < Math.max(...times);
}

/** @type {(moment: Moment, other: Moment | string, unit?: any) => unknown} */
function diffTo(moment, other, unit = []) {
  const given = [unit].flat();
  const units = given.length ? given : ["days"];
  for (const each of units) {
    if (!LUXON_UNIT.test(each)) fail(`'${each}' is not a unit of time, such as 'days' or 'hours'`);
  }
  const end = typeof other === "string" ? fromText(other) : toDateTime(other);
  const difference = toDateTime(moment).diff(end, units);
  return units.length === 1 ? difference.as(units[0]) : difference.toObject();
}

/** @type {Record<string, (moment: Moment, ...args: any[]) => unknown>} */
export const dateMethods = {
  plus: (moment, ...args) => changed(moment, (date) => date.plus(duration(args))),
  minus: (moment, ...args) => changed(moment, (date) => date.minus(duration(args))),
  beginningOf: (moment, unit = "week") => changed(moment, (date) => date.startOf(fullUnit(unit))),
  endOfMonth: (moment) => changed(moment, (date) => date.endOf("month")),
  format: (moment, pattern, options) => toDateTime(moment).toFormat(pattern, { ...options }),
  extract,
  diffTo,
  diffToNow: (moment, unit) => diffTo(moment, luxon().now(), unit),

  isBetween,
  isDst: (moment) => toDateTime(moment).isInDST,
  isWeekend: (moment) => toDateTime(moment).weekday >= 6,
  isInLast(moment, amount, unit) {
    const now = luxon().now();
    return now.minus(amountOf(amount, unit)) <= moment && moment <= now;
  },
  isEmpty: () => false,
  isNotEmpty: () => true,

  toDateTime,
  toInt: (moment) => moment.valueOf(),
  toFloat: (moment) => moment.valueOf(),
  toBoolean: () => undefined,
};
