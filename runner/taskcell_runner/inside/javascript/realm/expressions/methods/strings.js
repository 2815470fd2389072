import { load } from "#core";
import { titleCase } from "title-case";

import { describe, fail } from "../errors.js";
import { addressMethods } from "./addresses.js";
import { fromText, parseDate } from "./dates.js";
import { removeMarkdown } from "./markdown.js";

const HASHES = ["md5", "sha1", "sha224", "sha256", "sha384", "sha512", "sha3"];

/** The currency marks that a number may carry. */
const CURRENCY = new RegExp(
  String.raw`(?:BZ|RD|NT|TT|[CJZ])\$|B/\.|S/\.|Дин\.|ден|лв|Lek|lei|CHF|Kč|zł|` +
    "B[rs]|R[bpM]|k[nr]|Ft|Gs|KM|MT|[LPQRS$¢£¥ƒ؋฿៛₡₦₨₩₪₫€₭₮₱₴₹₺₼₽﷼]",
  "g",
);

/** ASCII punctuation but for `_`, and Unicode's two blocks of punctuation. */
const PUNCTUATION = /[!-/:-@[-^`{-~\u2000-\u206f\u2e00-\u2e7f]/g;

/** @returns {typeof Buffer} */
const bytes = () => load("buffer").Buffer;

/** @type {(text: string, read: (digits: string) => number) => number} */
function readNumber(text, read) {
  const number = read(text.replace(CURRENCY, ""));
  return Number.isNaN(number) ? fail(`'${text.slice(0, 100)}' cannot be read as a number`) : number;
}

/** @type {(text: string, radix?: number) => number} */
const toInt = (text, radix) => readNumber(text, (digits) => parseInt(digits, radix));

/** @param {string} text */
function toFloat(text) {
  if (text.includes(",")) fail(`'${text.slice(0, 100)}' has a comma: write decimals with a point`);
  return readNumber(text, parseFloat);
}

/** @param {string} text */
function parseJson(text) {
  try {
    return JSON.parse(text);
  } catch (error) {
    return fail(`parseJson() was given text that is not JSON. ${describe(error)}`);
  }
}

/** @param {string} text */
const base64Encode = (text) => bytes().from(text).toString("base64");

/** @param {string} text */
function base64Decode(text) {
  const digits = text.replace(/[^\w+/-]/g, "");
  if (digits.length % 4 === 1) throw new TypeError("the text is not base64");
  return bytes().from(digits, "base64").toString();
}

/** @type {(text: string, algorithm?: string) => string} */
function hash(text, algorithm) {
  const name = algorithm?.toLowerCase() ?? "md5";
  if (name === "base64") return base64Encode(text);
  if (!HASHES.includes(name)) fail(`hash() knows ${HASHES.join(", ")} and base64, not '${name}'`);
  return load("crypto").hash(name === "sha3" ? "sha3-512" : name, text);
}

/** @param {string} text */
const toSentenceCase = (text) =>
  text.replace(
    /(\p{L})([^.!?]*)/gu,
    (_, initial, rest) => initial.toUpperCase() + rest.toLowerCase(),
  );

/** @type {(text: string, mark?: string) => string} */
function quote(text, mark = '"') {
  const escaped = text.replaceAll("\\", "\\\\").split(mark).join(`\\${mark}`);
  return mark + escaped + mark;
}

/** @type {Record<string, (text: string, ...args: any[]) => unknown>} */
export const stringMethods = {
  ...addressMethods,
  length: (text) => text.length,
  isEmpty: (text) => text === "",
  isNotEmpty: (text) => text !== "",
  isNumeric: (text) => text.trim() !== "" && !text.includes(" ") && !Number.isNaN(Number(text)),

  toNumber: (text) => readNumber(text, Number),
  toInt,
  toWholeNumber: toInt,
  toFloat,
  toDecimalNumber: toFloat,
  toBoolean: (text) => !["", "0", "false", "no"].includes(text.toLowerCase()),
  toDate: parseDate,
  toDateTime: fromText,
  toJsonString: (text) => JSON.stringify(text),
  parseJson,

  toSentenceCase,
  toSnakeCase: (text) => text.toLowerCase().replace(/[ -]/g, "_").replace(PUNCTUATION, ""),
  toTitleCase: (text) => titleCase(text),
  quote,
  removeMarkdown,
  removeTags: (text) => text.replace(/<[^>]*(?:>|$)/g, ""),
  replaceSpecialChars: (text) =>
    load("expressions/transliterate").transliterate(text, { unknown: "?" }),

  base64Encode,
  base64Decode,
  hash,
  urlEncode: (text, isWholeUrl) => (isWholeUrl ? encodeURI : encodeURIComponent)(text),
  urlDecode: (text, isWholeUrl) => (isWholeUrl ? decodeURI : decodeURIComponent)(text),
};
