// Hashes and signatures. They gather their input here, and Node gets it in one piece.
import { ask } from "#core";

import { toBuffer } from "../builtins.js";
import { toLatin1, viewBytes } from "../bytes.js";
import { KeyObject, call } from "./keys.js";
import { NoStream } from "./no-stream.js";

/** @typedef {BufferEncoding | "buffer" | undefined} OutputEncoding */

/**
 * @param {unknown} data
 * @param {BufferEncoding} [encoding]
 */
function asLatin1(data, encoding) {
  if (typeof data === "string") return ask("recode", data, encoding ?? "utf8", "latin1");
  return toLatin1(viewBytes(data));
}

/** @type {(bytes: string, encoding: OutputEncoding) => Buffer | string} */
const output = (bytes, encoding) =>
  !encoding || encoding === "buffer" ? toBuffer(bytes) : ask("recode", bytes, "latin1", encoding);

class Gatherer extends NoStream {
  /** @type {string | undefined} */
  #data = "";

  /** @type {(data: unknown, encoding?: BufferEncoding) => this} */
  update(data, encoding) {
    this.#data = this._gathered() + asLatin1(data, encoding);
    return this;
  }

  /** @type {(data: unknown, encoding?: BufferEncoding) => boolean} */
  write(data, encoding) {
    this.update(data, encoding);
    return true;
  }

  /** @type {(data?: unknown, encoding?: BufferEncoding) => this} */
  end(data, encoding) {
    return this.update(data ?? "", encoding);
  }

  _gathered() {
    if (this.#data === undefined) throw new Error("Digest already called");
    return this.#data;
  }

  _finish() {
    const data = this._gathered();
    this.#data = undefined;
    return data;
  }
}

class Hash extends Gatherer {
  #compute;

  /** @param {(data: string) => string} compute */
  constructor(compute) {
    super();
    this.#compute = compute;
  }

  /** @param {OutputEncoding} [encoding] */
  digest(encoding) {
    return output(this.#compute(this._finish()), encoding);
  }

  copy() {
    return new Hash(this.#compute).update(this._gathered(), "latin1");
  }
}

class Signature extends Gatherer {
  #algorithm;

  /** @param {string} algorithm */
  constructor(algorithm) {
    super();
    this.#algorithm = algorithm;
  }

  /** @type {(key: unknown, encoding?: OutputEncoding) => Buffer | string} */
  sign(key, encoding) {
    return output(toLatin1(call("sign", this.#algorithm, toBuffer(this._finish()), key)), encoding);
  }

  /** @type {(key: unknown, signature: unknown, encoding?: BufferEncoding) => boolean} */
  verify(key, signature, encoding) {
    const bytes = toBuffer(asLatin1(signature, encoding));
    return call("verify", this.#algorithm, toBuffer(this._finish()), key, bytes);
  }
}

/** @type {(algorithm: string, options?: { outputLength?: number }) => Hash} */
export const createHash = (algorithm, options) =>
  new Hash((data) => ask("hash", algorithm, data, options?.outputLength));

/** @type {(algorithm: string, key: unknown, options?: { encoding?: BufferEncoding }) => Hash} */
export function createHmac(algorithm, key, options) {
  const secret = asLatin1(key instanceof KeyObject ? key.export() : key, options?.encoding);
  return new Hash((data) => ask("hmac", algorithm, secret, data));
}

/** @type {(algorithm: string, data: unknown, encoding?: OutputEncoding) => unknown} */
export const hash = (algorithm, data, encoding = "hex") =>
  createHash(algorithm).update(data).digest(encoding);

/** @param {string} algorithm */
export const createSign = (algorithm) => new Signature(algorithm);
export { createSign as createVerify };
