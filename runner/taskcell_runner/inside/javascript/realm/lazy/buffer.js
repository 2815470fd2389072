// The `buffer` package, with its text conversions handed to Node: they are faster there, agree with
// Node on malformed input, and include base64url.
import { ask } from "#core";
import { Buffer, kMaxLength } from "buffer";

import { decode, encode, viewBytes } from "../bytes.js";

const { byteLength, from, isEncoding } = Buffer;

/** @typedef {BufferEncoding | undefined} Encoding */

/** @type {(encoding: unknown) => BufferEncoding} */
const orUtf8 = (encoding) =>
  typeof encoding === "string" && encoding ? /** @type {BufferEncoding} */ (encoding) : "utf8";

Object.assign(Buffer, {
  /** @type {(value: any, encodingOrOffset?: any, length?: number) => Buffer} */
  from: (value, encodingOrOffset, length) =>
    typeof value === "string"
      ? from(encode(value, orUtf8(encodingOrOffset)).buffer)
      : from(value, encodingOrOffset, length),

  /** @type {(value: string | Uint8Array, encoding: Encoding) => number} */
  byteLength: (value, encoding) =>
    typeof value === "string" ? ask("byteLength", value, orUtf8(encoding)) : byteLength(value),

  /** @param {string} encoding */
  isEncoding: (encoding) => String(encoding).toLowerCase() === "base64url" || isEncoding(encoding),
});

const { write } = Buffer.prototype;

Object.assign(Buffer.prototype, {
  /**
   * @this {Buffer}
   * @param {Encoding} encoding
   */
  toString(encoding, start = 0, end = Infinity) {
    return decode(viewBytes(this).subarray(Math.max(start, 0), Math.max(end, 0)), orUtf8(encoding));
  },

  /**
   * @this {Buffer}
   * @param {string} text
   * @param {unknown[]} rest
   */
  write(text, ...rest) {
    // The package's base64 decoder reads both alphabets.
    return write.call(this, text, ...rest.map((arg) => (arg === "base64url" ? "base64" : arg)));
  },
});

export { Buffer, kMaxLength };
