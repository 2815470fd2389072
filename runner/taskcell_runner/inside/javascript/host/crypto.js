// The work behind a context's `crypto`. Bytes come and go as Latin-1 text.
"use strict";

/** Loading it takes several milliseconds, and most cells never need it. */
const crypto = () => require("node:crypto");

/** @param {string} text */
const bytes = (text) => Buffer.from(text, "latin1");

const cryptoServices = {
  hashNames: () => crypto().getHashes().join(),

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

  /**
   * @param {string} password
   * @param {string} salt
   * @param {number} iterations
   * @param {number} length
   * @param {string} algorithm
   */
  pbkdf2: (password, salt, iterations, length, algorithm) =>
    crypto()
      .pbkdf2Sync(bytes(password), bytes(salt), iterations, length, algorithm)
      .toString("latin1"),

  /**
   * @param {string} first
   * @param {string} second
   */
  timingSafeEqual: (first, second) => crypto().timingSafeEqual(bytes(first), bytes(second)),

  /** @param {number} size */
  randomBytes: (size) => crypto().randomBytes(size).toString("latin1"),

  /**
   * @param {number} min
   * @param {number} max
   */
  randomInt: (min, max) => crypto().randomInt(min, max),

  randomUUID: () => crypto().randomUUID(),
};

module.exports = { cryptoServices };
