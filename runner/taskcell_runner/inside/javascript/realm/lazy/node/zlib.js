// Node's `zlib`. Node does the work, in one piece.
import { load } from "#core";

import { callerOf, withCallback } from "../../builtins.js";

const call = callerOf("zlib");
const { codecs, constants } = call("describe");

/**
 * A stream that gives all of its output once its input has ended.
 * @param {(data: Buffer) => Buffer} convert
 */
function createStream(convert) {
  /** @type {Buffer[]} */
  const chunks = [];
  /** @type {import("node:stream").TransformOptions} */
  const steps = {
    transform(chunk, _encoding, done) {
      chunks.push(chunk);
      done();
    },
    flush: (done) => withCallback(convert)(load("buffer").Buffer.concat(chunks.splice(0)), done),
  };
  return new (load("node/stream").default.Transform)(steps);
}

/** @type {Record<string, unknown>} */
const zlib = {
  ...constants,
  constants,
  crc32: (/** @type {unknown[]} */ ...args) => call("crc32", ...args),
};

for (const codec of codecs) {
  /** @type {(data: unknown, options?: unknown) => Buffer} */
  const convert = (data, options) => call("convert", codec, data, options);
  zlib[`${codec}Sync`] = convert;
  zlib[codec] = withCallback(convert);
  zlib[`create${codec[0].toUpperCase()}${codec.slice(1)}`] = (/** @type {unknown} */ options) =>
    createStream((data) => convert(data, options));
}

export default zlib;
