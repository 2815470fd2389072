// The actions of Date & Time 1, whose formats are written in the tokens of moment.
import { input } from "#core";
import { DateTime } from "luxon";
import moment from "moment-timezone";

import { revive, timestamp, unreadable } from "../moments.js";

/** @typedef {import("../moments.js").Sent} Sent */
/** @typedef {{ fromFormat?: string, fromTimezone?: string, toTimezone?: string }} Options */

moment.suppressDeprecationWarnings = true;

/** @param {string | undefined} name By default, the workflow's zone. */
function knownZone(name) {
  const zone = name || input.context.timezone;
  if (!moment.tz.zone(zone)) throw new RangeError(`'${zone}' is not a known time zone`);
  return zone;
}

/** @param {{ value?: Sent, toFormat: string, options: Options }} job */
export function format({ value, toFormat, options: { fromFormat, fromTimezone, toTimezone } }) {
  if (value === undefined) return undefined;
  const zoned = Boolean(fromTimezone || toTimezone);
  const millis = timestamp(revive(value));
  const text = String(value);
  let date;
  if (millis !== undefined) date = moment(millis);
  else if (!zoned) date = moment(text, fromFormat || undefined);
  else if (fromFormat) date = moment.tz(text, fromFormat, knownZone(fromTimezone));
  else date = moment.tz(text, knownZone(fromTimezone));
  // As in n8n, a date that does not fit the given format is written as "Invalid date".
  if (!date.isValid() && !fromFormat) throw unreadable(value);
  return (zoned ? date.tz(knownZone(toTimezone)) : date).format(toFormat);
}

/**
 * @param {{ value: Sent, operation: string, duration: number,
 *   timeUnit: moment.unitOfTime.DurationConstructor, options: Options }} job
 */
export function calculate({ value, operation, duration, timeUnit, options: { fromFormat } }) {
  const given = revive(value);
  const start = /** @type {string | Date} */ (
    DateTime.isDateTime(given) ? given.toJSDate() : given
  );
  const date = fromFormat ? moment(start, fromFormat, true) : moment(new Date(start));
  if (!date.isValid()) throw unreadable(given, fromFormat);
  if (!moment.normalizeUnits(timeUnit)) throw new RangeError(`'${timeUnit}' is not a unit of time`);
  return date[operation === "add" ? "add" : "subtract"](duration, timeUnit).toISOString();
}
