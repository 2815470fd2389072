// A cipher's state is Node's, and lasts until its `final` or the end of the task.
import { call } from "./keys.js";
import { NoStream } from "./no-stream.js";

const AUTHENTICATING = ["gcm", "ccm", "ocb", "poly1305"];

class Cipher extends NoStream {
  #id;
  #makesTag;
  /** @type {Buffer | undefined} */
  #tag;

  /**
   * @param {boolean} decrypts
   * @param {unknown[]} args
   */
  constructor(decrypts, args) {
    super();
    this.#id = call("openCipher", decrypts, ...args);
    const name = String(args[0]).toLowerCase();
    this.#makesTag = !decrypts && AUTHENTICATING.some((mode) => name.includes(mode));
  }

  /** @param {unknown[]} args */
  update(...args) {
    return this.#use("update", ...args);
  }

  /** @param {unknown} [encoding] */
  final(encoding) {
    try {
      const rest = this.#use("final", encoding);
      if (this.#makesTag) this.#tag = this.#use("getAuthTag");
      return rest;
    } finally {
      call("closeCipher", this.#id);
    }
  }

  getAuthTag() {
    return this.#tag ?? this.#use("getAuthTag");
  }

  /** @param {unknown[]} args */
  setAuthTag(...args) {
    this.#use("setAuthTag", ...args);
    return this;
  }

  /** @param {unknown[]} args */
  setAAD(...args) {
    this.#use("setAAD", ...args);
    return this;
  }

  /** @param {unknown[]} args */
  setAutoPadding(...args) {
    this.#use("setAutoPadding", ...args);
    return this;
  }

  /**
   * @param {string} method
   * @param {unknown[]} args
   */
  #use(method, ...args) {
    return call("useCipher", this.#id, method, ...args);
  }
}

/** @param {unknown[]} args */
export const createCipheriv = (...args) => new Cipher(false, args);
/** @param {unknown[]} args */
export const createDecipheriv = (...args) => new Cipher(true, args);
