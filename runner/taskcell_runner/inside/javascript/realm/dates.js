// Reads a date without being told its format.
import { load } from "#core";

/**
 * The date in any of the formats that Luxon knows by name, in the zone that is written.
 * @param {string} text
 * @returns {import("luxon").DateTime<boolean> | undefined}
 */
export function readStandardDate(text) {
  const { DateTime } = load("luxon");
  for (const parser of ["fromISO", "fromHTTP", "fromRFC2822", "fromSQL"]) {
    const date = DateTime[parser](text, { setZone: true });
    if (date.isValid) return date;
  }
  return undefined;
}
