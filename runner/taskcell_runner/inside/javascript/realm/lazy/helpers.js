// The caller's functions: `host.NAME()` for any of them, and n8n's `helpers`.
import { ask, callLater, createError, load, serialise } from "#core";

import { PIECE_BYTES, base64Pieces, decode, fromBase64, viewBytes } from "../bytes.js";

const HELPERS = [
  "assertBinaryData",
  "binaryToString",
  "getBinaryDataBuffer",
  "httpRequest",
  "prepareBinaryData",
  "request",
  "setBinaryDataBuffer",
];
/** Around the index that stands in JSON for large bytes. No data can foresee it. */
const GAP = `<gap ${ask("now")}>`;

/**
 * An object that has a method by every name.
 * @param {(name: string) => Function} createMethod
 * @param {object} known
 */
function withAnyMethod(createMethod, known) {
  return new Proxy(known, {
    get(target, name) {
      // `await` and JSON.stringify probe for these, and must not set off a call.
      const probed = typeof name === "symbol" || name === "then" || name === "toJSON";
      return probed || name in target ? Reflect.get(target, name) : createMethod(name);
    },
  });
}

/** @param {string} name */
function hostFunction(name) {
  return async (/** @type {unknown[]} */ ...args) => {
    if (name.includes("\n")) throw new TypeError("a function's name cannot hold a line break");
    return JSON.parse(await callLater(name, [String(serialise(args))]));
  };
}

/**
 * A copy of `value` with its bytes in the form in which they travel. A JSON replacer would see a
 * Buffer only after its `toJSON` had listed every byte.
 * @param {any} value
 * @param {Uint8Array[]} large Gets the bytes for which a gap is left.
 * @returns {unknown}
 */
function packBytes(value, large) {
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) {
    const bytes = viewBytes(value);
    if (bytes.length <= PIECE_BYTES) return { $base64: decode(bytes, "base64") };
    return { $base64: GAP + (large.push(bytes) - 1) + GAP };
  }
  const tag = value[Symbol.toStringTag];
  if (tag === "URLSearchParams") return String(value);
  if (tag === "FormData" || tag === "Blob" || tag === "File") {
    throw new TypeError(`a ${tag} cannot be passed to a helper: use an object or a Buffer`);
  }
  if (typeof value.toJSON === "function") return value;
  if (Array.isArray(value)) return value.map((part) => packBytes(part, large));
  return Object.fromEntries(
    Object.entries(value).map(([key, part]) => [key, packBytes(part, large)]),
  );
}

/** @param {unknown[]} args */
function jsonPieces(args) {
  /** @type {Uint8Array[]} */
  const large = [];
  const parts = String(serialise(packBytes(args, large))).split(GAP);
  return parts.flatMap((part, place) => (place % 2 ? [...base64Pieces(large[+part])] : part));
}

/** @type {(key: string, value: any) => unknown} */
function unpackBytes(_key, value) {
  const isBytes = typeof value?.$base64 === "string" && Object.keys(value).length === 1;
  return isBytes ? load("buffer").Buffer.from(fromBase64(value.$base64).buffer) : value;
}

/** @param {string} name */
function helper(name) {
  return async (/** @type {unknown[]} */ ...args) => {
    const json = await callLater(`helpers.${name}`, jsonPieces(args));
    return JSON.parse(json, json.includes('"$base64"') ? unpackBytes : undefined);
  };
}

/** @param {string} name */
function missingHelper(name) {
  return () => {
    throw createError("TypeError", `helpers.${name} is not available to scripts`);
  };
}

export const host = withAnyMethod(hostFunction, {});
export const helpers = withAnyMethod(
  missingHelper,
  Object.fromEntries(HELPERS.map((name) => [name, helper(name)])),
);
