// Calls the functions of Node's own modules for a context, on copies of plain data.
//
// Only functions that are synchronous and leave nothing behind in the process belong here.
"use strict";

const { cryptoFunctions, describeKey, restoreKey } = require("./crypto.js");
const { pack, unpack } = require("./wire.js");

const CODECS = `gzip gunzip deflate inflate deflateRaw inflateRaw unzip
  brotliCompress brotliDecompress zstdCompress zstdDecompress`.split(/\s+/);

/** @type {Record<string, () => Record<string, Function>>} A module loads when it is first used. */
const MODULES = {
  crypto: cryptoFunctions,

  url() {
    const { domainToASCII, domainToUnicode, format, parse, resolve } = require("node:url");
    return { domainToASCII, domainToUnicode, format, parse, resolve };
  },

  zlib() {
    /** @type {Record<string, any>} */
    const zlib = require("node:zlib");
    const codecs = CODECS.filter((name) => name in zlib);
    return {
      describe: () => ({ codecs, constants: zlib.constants }),
      crc32: zlib.crc32,
      /** @type {(codec: string, data: unknown, options?: { info?: unknown }) => Buffer} */
      convert(codec, data, options) {
        if (!codecs.includes(codec)) throw new TypeError(`zlib has no codec '${codec}'`);
        if (options?.info) throw new TypeError("scripts cannot use zlib's option 'info'");
        return zlib[`${codec}Sync`](data, options);
      },
    };
  },
};

function createBuiltInServices() {
  /** @type {Map<string, Record<string, Function>>} Their ciphers end with the task. */
  const modules = new Map();
  /** @type {Buffer[]} The bytes in the last result, which as JSON would take far more room. */
  let resultBytes = [];

  /** @type {(module: string, name: string) => Function} */
  function find(module, name) {
    if (!modules.has(module) && Object.hasOwn(MODULES, module)) {
      modules.set(module, MODULES[module]());
    }
    const functions = modules.get(module) ?? {};
    if (!Object.hasOwn(functions, name)) throw new TypeError(`${module}.${name} is not available`);
    return functions[name];
  }

  /** @type {(object: object) => import("./wire.js").Tagged | undefined} */
  function packSpecial(object) {
    if (object instanceof Buffer) return ["bytes", resultBytes.push(object) - 1];
    const key = describeKey(object);
    return key && ["key", pack(key, packSpecial)];
  }

  return {
    /**
     * Gives a packed `{ value }` or `{ error }`.
     * @param {string} module
     * @param {string} name
     * @param {string} packedArguments
     * @param {string[]} argumentBytes
     */
    callBuiltIn(module, name, packedArguments, ...argumentBytes) {
      /** @type {Parameters<typeof unpack>[1]} */
      const special = {
        bytes: (index) => Buffer.from(String(argumentBytes[index]), "latin1"),
        key: (description) => restoreKey(unpack(description, special)),
        url: (href) => new URL(href),
      };
      let outcome;
      try {
        outcome = { value: find(module, name)(...unpack(JSON.parse(packedArguments), special)) };
      } catch (error) {
        const { name, message, code, errno } = /** @type {NodeJS.ErrnoException} */ (error);
        outcome = { error: { name, message, ...(code && { code }), ...(errno && { errno }) } };
      }
      resultBytes = [];
      return JSON.stringify(pack(outcome, packSpecial));
    },

    /** @param {number} index */
    takeResultBytes(index) {
      const bytes = resultBytes[Number(index)];
      delete resultBytes[Number(index)];
      return bytes.toString("latin1");
    },
  };
}

module.exports = { createBuiltInServices };
