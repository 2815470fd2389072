// Node's `crypto`, and the parts of Web Crypto that need no keys. Node does the work.
import { ask } from "#core";

import { toBuffer, withCallback, withOptionalCallback } from "../builtins.js";
import { fromLatin1, toLatin1, viewBytes } from "../bytes.js";
import { call } from "./keys.js";

export { createCipheriv, createDecipheriv } from "./ciphers.js";
export { createHash, createHmac, createSign, createVerify, hash } from "./digests.js";
export { KeyObject } from "./keys.js";

/** @param {string} name */
const inNode = (name) => call.bind(undefined, name);

export const createPrivateKey = inNode("createPrivateKey");
export const createPublicKey = inNode("createPublicKey");
export const createSecretKey = inNode("createSecretKey");
export const diffieHellman = inNode("diffieHellman");
export const generateKeySync = inNode("generateKeySync");
export const generateKey = withCallback(generateKeySync);
export const generateKeyPairSync = inNode("generateKeyPairSync");
export const generateKeyPair = Object.assign(
  withCallback(generateKeyPairSync, (pair) => [pair.publicKey, pair.privateKey]),
  {
    [Symbol.for("nodejs.util.promisify.custom")]: async (/** @type {unknown[]} */ ...args) =>
      generateKeyPairSync(...args),
  },
);

export const sign = withOptionalCallback(inNode("sign"));
export const verify = withOptionalCallback(inNode("verify"));
export const privateDecrypt = inNode("privateDecrypt");
export const privateEncrypt = inNode("privateEncrypt");
export const publicDecrypt = inNode("publicDecrypt");
export const publicEncrypt = inNode("publicEncrypt");

/** @param {unknown[]} args */
export const hkdfSync = (...args) => call("hkdfSync", ...args).buffer;
export const hkdf = withCallback(hkdfSync);
export const pbkdf2Sync = inNode("pbkdf2Sync");
export const pbkdf2 = withCallback(pbkdf2Sync);
export const scryptSync = inNode("scryptSync");
export const scrypt = withCallback(scryptSync);

export const constants = JSON.parse(ask("cryptoConstants"));
export const getCipherInfo = inNode("getCipherInfo");
export const getCiphers = inNode("getCiphers");
export const getCurves = inNode("getCurves");
export const getHashes = inNode("getHashes");
export const timingSafeEqual = inNode("timingSafeEqual");

export const randomBytes = withOptionalCallback((size) => toBuffer(ask("randomBytes", size)));
export const randomInt = withOptionalCallback(inNode("randomInt"));
export const randomUUID = () => ask("randomUUID");

/** @type {(array: any, offset?: number, size?: number) => unknown} Counts in the array's elements. */
export function randomFillSync(array, offset = 0, size) {
  const width = array.BYTES_PER_ELEMENT ?? 1;
  const bytes = viewBytes(array);
  const length = size === undefined ? bytes.length - offset * width : size * width;
  bytes.set(fromLatin1(ask("randomBytes", length)), offset * width);
  return array;
}
export const randomFill = withCallback(randomFillSync);

/** @param {unknown} array */
export const getRandomValues = (array) => randomFillSync(array);

export const subtle = {
  /** @type {(algorithm: string | { name: string }, data: unknown) => Promise<ArrayBuffer>} */
  async digest(algorithm, data) {
    const name = typeof algorithm === "string" ? algorithm : algorithm.name;
    const nodeName = name.toLowerCase().replace("sha-", "sha");
    return fromLatin1(ask("hash", nodeName, toLatin1(viewBytes(data)))).buffer;
  },
};

export const webcrypto = { getRandomValues, randomUUID, subtle };
