// The operations of Date & Time 2, which calculates and formats with Luxon.
import { DateTime, Settings } from "luxon";
import moment from "moment";

import { revive, timestamp, unreadable } from "../moments.js";

/** @typedef {import("../moments.js").Sent} Sent */
/** @typedef {import("luxon").DateTimeUnit} Unit */

moment.suppressDeprecationWarnings = true;

/** The usual ISO forms, on which Luxon agrees with moment and is several times faster. */
const PLAIN_ISO = /^\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(\.\d{3})?(Z|[+-]\d\d:\d\d)?)?$/;

/** @param {string} text Without an offset, it is in UTC. */
function readText(text) {
  if (PLAIN_ISO.test(text)) return DateTime.fromISO(text, { zone: "utc" });
  const millis = moment(text).valueOf();
  return Number.isNaN(millis) ? DateTime.invalid("unparsable") : DateTime.fromMillis(millis);
}

/**
 * A Luxon value stays in its own zone. Anything else moves to `zone`, by default the workflow's.
 * @param {Sent} sent
 * @param {string | import("luxon").Zone} zone
 * @param {string} [format]
 */
function read(sent, zone = Settings.defaultZone, format) {
  const value = revive(sent);
  if (DateTime.isDateTime(value)) return value;
  const millis = format && typeof value === "string" ? undefined : timestamp(value);
  if (millis !== undefined) return DateTime.fromMillis(millis, { zone });
  const date = format ? DateTime.fromFormat(String(value), format) : readText(String(value));
  // As in n8n, 30 February in the given format is written as "Invalid DateTime".
  if (format ? date.invalidReason === "unparsable" : !date.isValid) throw unreadable(value, format);
  return date.setZone(zone);
}

/**
 * As in n8n, only the whole hours of an offset east of Greenwich count.
 * @param {Sent} date
 */
function writtenZone(date) {
  const hours = typeof date === "string" && /\+(\d\d?)/.exec(date)?.[1];
  return hours ? `Etc/GMT-${Number(hours)}` : "Etc/UTC";
}

/** @param {{ includeTime: boolean, options: { timezone?: string } }} job */
export function getCurrentDate({ includeTime, options: { timezone } }) {
  const now = DateTime.local({ zone: timezone || undefined });
  if (!now.isValid) throw new RangeError(`'${timezone}' is not a known time zone`);
  return String(includeTime ? now : now.startOf("day"));
}

/** @param {{ magnitude: Sent, timeUnit: string, duration: number }} job */
export function addToDate({ magnitude, timeUnit, duration }) {
  return String(read(magnitude).plus({ [timeUnit]: duration }));
}

/** @param {{ magnitude: Sent, timeUnit: string, duration: number }} job */
export function subtractFromDate({ magnitude, timeUnit, duration }) {
  return String(read(magnitude).minus({ [timeUnit]: duration }));
}

/**
 * @param {{ date?: Sent, format: string, customFormat: string,
 *   options: { timezone?: boolean, fromFormat?: string } }} job
 */
export function formatDate({ date, format, customFormat, options }) {
  if (date == null) return date;
  const zone = options.timezone ? undefined : writtenZone(date);
  return read(date, zone, options.fromFormat).toFormat(format === "custom" ? customFormat : format);
}

/** @param {{ date: Sent, mode: string, toNearest: Unit, to: Unit }} job */
export function roundDate({ date, mode, toNearest, to }) {
  if (mode === "roundDown") return String(read(date).startOf(toNearest));
  if (mode !== "roundUp") throw new RangeError(`the mode '${mode}' is not implemented`);
  const later = read(date).plus({ [to]: 1 });
  return String(later.startOf(to));
}

/** @param {{ startDate: Sent, endDate: Sent, units: Unit[], options: { isoString?: boolean } }} job */
export function getTimeBetweenDates({ startDate, endDate, units, options }) {
  const duration = read(endDate).diff(read(startDate), units);
  return options.isoString ? String(duration) : duration.toObject();
}

/** @param {{ date: Sent, part: Unit }} job */
export function extractDate({ date, part }) {
  return read(date).get(part === "week" ? "weekNumber" : part);
}
