// The parts of Node's `crypto` and of Web Crypto that need no key objects. Node does the work.
import { ask } from "#core";
import { Buffer } from "buffer";

import { fromLatin1, toLatin1, viewBytes } from "../bytes.js";

/**
 * @param {unknown} data
 * @param {BufferEncoding} [encoding]
 */
function asLatin1(data, encoding) {
  if (typeof data === "string") return ask("recode", data, encoding ?? "utf8", "latin1");
  return toLatin1(viewBytes(data));
}

/** @param {string} bytes */
const toBuffer = (bytes) => Buffer.from(fromLatin1(bytes).buffer);

class Hash {
  #compute;
  #data = "";
  #finished = false;

  /** @param {(data: string) => string} compute */
  constructor(compute) {
    this.#compute = compute;
  }

  /**
   * @param {unknown} data
   * @param {BufferEncoding} [encoding]
   */
  update(data, encoding) {
    this.#checkUnfinished();
    this.#data += asLatin1(data, encoding);
    return this;
  }

  /** @param {BufferEncoding | "buffer"} [encoding] */
  digest(encoding) {
    this.#checkUnfinished();
    this.#finished = true;
    const bytes = this.#compute(this.#data);
    if (!encoding || encoding === "buffer") return toBuffer(bytes);
    return ask("recode", bytes, "latin1", encoding);
  }

  copy() {
    this.#checkUnfinished();
    return new Hash(this.#compute).update(this.#data, "latin1");
  }

  #checkUnfinished() {
    if (this.#finished) throw new Error("digest() has already been called on this hash");
  }
}

/** @type {(algorithm: string, options?: { outputLength?: number }) => Hash} */
export const createHash = (algorithm, options) =>
  new Hash((data) => ask("hash", algorithm, data, options?.outputLength));

/** @type {(algorithm: string, key: unknown) => Hash} */
export function createHmac(algorithm, key) {
  const secret = asLatin1(key);
  return new Hash((data) => ask("hmac", algorithm, secret, data));
}

/** @type {(algorithm: string, data: unknown, encoding?: BufferEncoding | "buffer") => unknown} */
export const hash = (algorithm, data, encoding = "hex") =>
  createHash(algorithm).update(data).digest(encoding);

/** @type {(password: unknown, salt: unknown, rounds: number, size: number, hash: string) => Buffer} */
export const pbkdf2Sync = (password, salt, rounds, size, algorithm) =>
  toBuffer(ask("pbkdf2", asLatin1(password), asLatin1(salt), rounds, size, algorithm));

export const getHashes = () => ask("hashNames").split(",");

/** @type {(first: unknown, second: unknown) => boolean} */
export const timingSafeEqual = (first, second) =>
  ask("timingSafeEqual", toLatin1(viewBytes(first)), toLatin1(viewBytes(second)));

export const randomUUID = () => ask("randomUUID");

/** @type {(size: number, callback?: (error: null, bytes: Buffer) => void) => Buffer} */
export function randomBytes(size, callback) {
  const bytes = toBuffer(ask("randomBytes", size));
  if (callback) Promise.resolve().then(() => callback(null, bytes));
  return bytes;
}

/** @type {(first: number, second?: number) => number} */
export const randomInt = (first, second) =>
  second === undefined ? ask("randomInt", 0, first) : ask("randomInt", first, second);

/** @param {unknown} array */
export function getRandomValues(array) {
  const bytes = viewBytes(array);
  bytes.set(fromLatin1(ask("randomBytes", bytes.length)));
  return array;
}

export const subtle = {
  /** @type {(algorithm: string | { name: string }, data: unknown) => Promise<ArrayBuffer>} */
  async digest(algorithm, data) {
    const name = typeof algorithm === "string" ? algorithm : algorithm.name;
    return fromLatin1(ask("hash", name.replace(/^SHA-/i, "sha"), toLatin1(viewBytes(data)))).buffer;
  },
};

export const webcrypto = { getRandomValues, randomUUID, subtle };
