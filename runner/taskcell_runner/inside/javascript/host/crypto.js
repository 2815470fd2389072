// The work behind a context's `crypto`. Bytes come and go as Latin-1 text.
"use strict";

const { isKeyObject } = require("node:util/types");

/** Loading it takes several milliseconds, and most cells never need it. */
const crypto = () => require("node:crypto");

/** @param {string} text */
const bytes = (text) => Buffer.from(text, "latin1");

/** Scripts need these often, so they skip the packing that `cryptoFunctions` go through. */
const cryptoServices = {
  /**
   * @param {string} algorithm
   * @param {string} data
   * @param {number} [outputLength]
   */
  hash: (algorithm, data, outputLength) =>
    crypto().createHash(algorithm, { outputLength }).update(data, "latin1").digest("binary"),

  /**
   * @param {string} algorithm
   * @param {string} key
   * @param {string} data
   */
  hmac: (algorithm, key, data) =>
    crypto().createHmac(algorithm, bytes(key)).update(data, "latin1").digest("binary"),

  /** @param {number} size */
  randomBytes: (size) => crypto().randomBytes(size).toString("latin1"),

  randomUUID: () => crypto().randomUUID(),
  cryptoConstants: () => JSON.stringify(crypto().constants),
};

/** @typedef {import("node:crypto").KeyObject} KeyObject */
/**
 * All of a key. The context holds this, so no key stays here between calls.
 * @typedef {Pick<KeyObject, "type" | "symmetricKeySize" | "asymmetricKeyType" | "asymmetricKeyDetails">
 *   & { material: Buffer }} KeyDescription
 */

const STATELESS_FUNCTIONS = `createPrivateKey createPublicKey createSecretKey diffieHellman
  generateKeyPairSync generateKeySync getCipherInfo getCiphers getCurves getHashes pbkdf2Sync
  privateDecrypt privateEncrypt publicDecrypt publicEncrypt randomInt scryptSync sign
  timingSafeEqual verify`.split(/\s+/);
const CIPHER_METHODS = ["update", "final", "setAAD", "setAutoPadding", "getAuthTag", "setAuthTag"];
const KEY_FORMATS = /** @type {const} */ ({
  private: { format: "der", type: "pkcs8" },
  public: { format: "der", type: "spki" },
});

/**
 * @param {object} object
 * @returns {KeyDescription | undefined}
 */
function describeKey(object) {
  if (!isKeyObject(object)) return undefined;
  const { type, symmetricKeySize, asymmetricKeyType, asymmetricKeyDetails } = object;
  const material = type === "secret" ? object.export() : object.export(KEY_FORMATS[type]);
  return { type, symmetricKeySize, asymmetricKeyType, asymmetricKeyDetails, material };
}

/** @param {KeyDescription} description */
function restoreKey({ type, material: key }) {
  if (type === "secret") return crypto().createSecretKey(key);
  if (type === "public") return crypto().createPublicKey({ key, ...KEY_FORMATS.public });
  return crypto().createPrivateKey({ key, ...KEY_FORMATS.private });
}

/**
 * What one task may call through builtins.js.
 * @returns {Record<string, Function>}
 */
function cryptoFunctions() {
  /** @type {Record<string, any>} */
  const node = crypto();
  /** @type {Map<number, any>} Those between their creation and their `final`. */
  const ciphers = new Map();
  let lastCipherId = 0;

  return {
    ...Object.fromEntries(STATELESS_FUNCTIONS.map((name) => [name, node[name]])),
    /** @param {unknown[]} args */
    hkdfSync: (...args) => Buffer.from(node.hkdfSync(...args)),
    /** @type {(key: KeyObject, options: any) => unknown} */
    exportKey: (key, options) => key.export(options),
    /** @type {(key: KeyObject, other: KeyObject) => boolean} */
    keysEqual: (key, other) => key.equals(other),

    /** @type {(decrypts: boolean, ...args: unknown[]) => number} */
    openCipher(decrypts, ...args) {
      ciphers.set(++lastCipherId, node[decrypts ? "createDecipheriv" : "createCipheriv"](...args));
      return lastCipherId;
    },

    /** @type {(id: number, method: string, ...args: unknown[]) => unknown} */
    useCipher(id, method, ...args) {
      const cipher = ciphers.get(id);
      if (!cipher || !CIPHER_METHODS.includes(method)) {
        const error = new Error(`Invalid state for operation ${method}`);
        throw Object.assign(error, { code: "ERR_CRYPTO_INVALID_STATE" });
      }
      const result = cipher[method](...args);
      return result === cipher ? undefined : result;
    },

    /** @param {number} id */
    closeCipher: (id) => ciphers.delete(id),
  };
}

module.exports = { cryptoFunctions, cryptoServices, describeKey, restoreKey };
