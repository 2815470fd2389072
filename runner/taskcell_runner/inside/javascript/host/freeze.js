// Freezes this realm's built-ins, so that a host object that reached a script by some mistake could
// not carry anything to the next task.
//
// Node's --frozen-intrinsics does the same, but turns every method into an accessor first. That
// switches off V8's fast paths in all contexts: `map`, `replace` and spread run 6 to 11 times slower.
"use strict";

const BUILT_INS = `
  AggregateError Array ArrayBuffer Atomics BigInt BigInt64Array BigUint64Array Boolean DataView Date
  Error EvalError FinalizationRegistry Float32Array Float64Array Function Int16Array Int32Array
  Int8Array Intl JSON Map Math Number Object Promise Proxy RangeError ReferenceError Reflect RegExp
  Set SharedArrayBuffer String Symbol SyntaxError TypeError URIError Uint16Array Uint32Array
  Uint8Array Uint8ClampedArray WeakMap WeakRef WeakSet`;

/** These have no global name, and are reached through an instance. */
const UNNAMED = [
  async () => {},
  function* () {},
  async function* () {},
  [].values(),
  ""[Symbol.iterator](),
  "".matchAll(/./g),
  new Map().values(),
  new Set().values(),
];

/**
 * A frozen property also blocks `object.name = …` on whatever inherits it, which Node's modules do.
 * @param {object} prototype
 */
function keepOverridable(prototype) {
  for (const [key, { value, writable }] of Object.entries(
    Object.getOwnPropertyDescriptors(prototype),
  )) {
    if (!writable) continue;
    Object.defineProperty(prototype, key, {
      get: () => value,
      set(/** @type {unknown} */ own) {
        const plain = { writable: true, enumerable: true, configurable: true };
        Object.defineProperty(this, key, { value: own, ...plain });
      },
    });
  }
}

function freezeBuiltIns() {
  const named = BUILT_INS.trim()
    .split(/\s+/)
    .map((name) => Reflect.get(globalThis, name));
  const errors = named.filter((type) => type === Error || type.prototype instanceof Error);
  [Object, ...errors].forEach((type) => keepOverridable(type.prototype));

  const reached = new Set([...named, ...UNNAMED]);
  for (const object of reached) {
    Object.freeze(object);
    const neighbours = Reflect.ownKeys(object).flatMap((key) => {
      const { value, get, set } = Reflect.getOwnPropertyDescriptor(object, key) ?? {};
      return [value, get, set];
    });
    for (const neighbour of [Object.getPrototypeOf(object), ...neighbours]) {
      if (Object(neighbour) === neighbour) reached.add(neighbour);
    }
  }
}

module.exports = { freezeBuiltIns };
