import { fail } from "../errors.js";
import { fromTimestamp } from "./dates.js";

/** @type {(value: number, places?: number) => number} Halves go away from zero. */
const round = (value, places = 0) => Number(value.toFixed(places));

/** @type {(value: number, method: string) => number} */
const parity = (value, method) =>
  Number.isInteger(value) ? Math.abs(value % 2) : fail(`${method}() needs a whole number`);

/** @type {Record<string, (value: number, ...args: any[]) => unknown>} */
export const numberMethods = {
  abs: Math.abs,
  ceil: Math.ceil,
  floor: Math.floor,
  round,
  isInteger: Number.isInteger,
  isEven: (value) => parity(value, "isEven") === 0,
  isOdd: (value) => parity(value, "isOdd") === 1,
  toBoolean: (value) => value !== 0,
  toInt: (value) => round(value),
  toFloat: (value) => value,
  toDateTime: fromTimestamp,
  format(value, locale = "en-US", options = {}) {
    try {
      return value.toLocaleString(locale, options);
    } catch {
      // People often pass a pattern such as "0.00", for which n8n gives the plain number.
      return String(value);
    }
  },
};

export const booleanMethods = {
  toBoolean: Boolean,
  toInt: Number,
  toFloat: Number,
  toNumber: Number,
  toDateTime: () => undefined,
};
