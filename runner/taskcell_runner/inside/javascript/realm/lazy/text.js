import { ask } from "#core";

import { encode, toLatin1, viewBytes } from "../bytes.js";

/** @param {unknown} bytes */
export const btoa = (bytes) => ask("btoa", String(bytes));
/** @param {unknown} base64 */
export const atob = (base64) => ask("atob", String(base64));

export class TextEncoder {
  get encoding() {
    return "utf-8";
  }

  encode(text = "") {
    return encode(String(text), "utf8");
  }

  /**
   * @param {string} text
   * @param {Uint8Array} destination
   */
  encodeInto(text, destination) {
    const bytes = this.encode(text.slice(0, destination.length + 1));
    let written = Math.min(bytes.length, destination.length);
    while (isContinuation(bytes[written])) written--;
    const fitting = bytes.subarray(0, written);
    destination.set(fitting);
    return { read: new TextDecoder("utf-8", { ignoreBOM: true }).decode(fitting).length, written };
  }
}

/** @param {number} byte */
const isContinuation = (byte) => (byte & 0xc0) === 0x80;

let decoderCount = 0;

export class TextDecoder {
  #id = ++decoderCount;

  constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    this.encoding = ask("encodingName", String(label));
    this.fatal = Boolean(fatal);
    this.ignoreBOM = Boolean(ignoreBOM);
  }

  /** @param {unknown} source */
  decode(source = new Uint8Array(), { stream = false } = {}) {
    const bytes = toLatin1(viewBytes(source));
    const { encoding, fatal, ignoreBOM } = this;
    return ask("decode", this.#id, encoding, fatal, ignoreBOM, bytes, Boolean(stream));
  }
}
