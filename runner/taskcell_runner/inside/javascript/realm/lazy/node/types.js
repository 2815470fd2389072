// Node's `util.types`. The package's file for it leaves out three.
import types from "util/support/types.js";

/** @type {(tag: string) => (value: unknown) => boolean} */
const hasTag = (tag) => (value) => Object.prototype.toString.call(value) === `[object ${tag}]`;

export default {
  ...types,
  isDate: hasTag("Date"),
  isNativeError: hasTag("Error"),
  isRegExp: hasTag("RegExp"),
};
