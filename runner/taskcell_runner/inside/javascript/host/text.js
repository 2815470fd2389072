// Text encodings, which Node converts far faster than a polyfill could.
"use strict";

const { TextDecoder } = require("node:util");

function createTextServices() {
  /** @type {Map<number, TextDecoder>} Those in the middle of a stream. */
  const decoders = new Map();

  return {
    /**
     * @param {string} text
     * @param {BufferEncoding} from
     * @param {BufferEncoding} to
     */
    recode: (text, from, to) => Buffer.from(text, from).toString(to),

    /**
     * @param {string} text
     * @param {BufferEncoding} encoding
     */
    byteLength: (text, encoding) => Buffer.byteLength(text, encoding),

    /** @param {string} bytes */
    btoa: (bytes) => btoa(bytes),
    /** @param {string} base64 */
    atob: (base64) => atob(base64),

    /** @param {string} label */
    encodingName: (label) => new TextDecoder(label).encoding,

    /**
     * @param {number} id
     * @param {string} encoding
     * @param {boolean} fatal
     * @param {boolean} ignoreBOM
     * @param {string} bytes
     * @param {boolean} stream
     */
    decode(id, encoding, fatal, ignoreBOM, bytes, stream) {
      const decoder = decoders.get(id) ?? new TextDecoder(encoding, { fatal, ignoreBOM });
      if (stream) decoders.set(id, decoder);
      else decoders.delete(id);
      return decoder.decode(Buffer.from(bytes, "latin1"), { stream });
    },
  };
}

module.exports = { createTextServices };
