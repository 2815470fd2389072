import { DESCRIBE_KEY, callerOf } from "../builtins.js";

/** @typedef {import("../../host/crypto.js").KeyDescription} KeyDescription */

/** Calls a function of Node's `crypto`. Keys can be among its arguments and in its result. */
export const call = callerOf("crypto", (description) => new KeyObject(description));

export class KeyObject {
  #description;

  /** @param {KeyDescription} description */
  constructor(description) {
    this.#description = description;
  }

  get type() {
    return this.#description.type;
  }

  get symmetricKeySize() {
    return this.#description.symmetricKeySize;
  }

  get asymmetricKeyType() {
    return this.#description.asymmetricKeyType;
  }

  get asymmetricKeyDetails() {
    return this.#description.asymmetricKeyDetails;
  }

  get [Symbol.toStringTag]() {
    return "KeyObject";
  }

  /** @param {unknown} [options] */
  export(options) {
    return call("exportKey", this, options);
  }

  /** @param {unknown} other */
  equals(other) {
    return call("keysEqual", this, other);
  }

  [DESCRIBE_KEY]() {
    return this.#description;
  }
}
