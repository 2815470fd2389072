// What both versions of the Date & Time node accept as a moment.
import { DateTime } from "luxon";

/** A number with fewer characters counts seconds. As milliseconds it would be before 1974. */
const MILLISECOND_DIGITS = 12;

/**
 * JSON has no dates, so the engine sends one as an object, with a zone if it is Luxon's.
 * @typedef {string | number | boolean | null | { $date: number, zone: string | null }} Sent
 */

/** @param {Sent} sent */
export function revive(sent) {
  if (sent === null || typeof sent !== "object" || !("$date" in sent)) return sent;
  const { $date: millis, zone } = sent;
  return zone === null ? new Date(millis) : DateTime.fromMillis(millis, { zone });
}

/**
 * The milliseconds that a Unix timestamp stands for, or undefined if the value is no number.
 * @param {unknown} value
 */
export function timestamp(value) {
  const number = Number(value);
  if (!Number.isFinite(number)) return undefined;
  if (!Number.isInteger(number)) return Math.round(number * 1000);
  return String(number).length < MILLISECOND_DIGITS ? number * 1000 : number;
}

/**
 * @param {unknown} value
 * @param {string} [format]
 */
export function unreadable(value, format) {
  const problem = format ? `does not fit the format '${format}'` : "is in no known date format";
  return new RangeError(`'${String(value).slice(0, 80)}' ${problem}`);
}
