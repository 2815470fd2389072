// Closes the ways in which standard JavaScript could outlive its task or reach the host's realm.
import { define } from "./lazy.js";

const { apply, construct } = Reflect;

/** Enough to find the script's own line below a library's frames. */
const STACK_TRACE_LIMIT = 40;

export function harden() {
  Error.stackTraceLimit = STACK_TRACE_LIMIT;
  removeLateCallbacks();
  guardProxies();
}

/** V8 would run these from the host's event loop, perhaps during a later task. */
function removeLateCallbacks() {
  Reflect.deleteProperty(Atomics, "waitAsync");
  define(
    globalThis,
    "FinalizationRegistry",
    class FinalizationRegistry {
      register() {}
      unregister() {
        return false;
      }
    },
  );

  const { Instance, Module } = WebAssembly;
  Reflect.deleteProperty(WebAssembly, "compileStreaming");
  Reflect.deleteProperty(WebAssembly, "instantiateStreaming");
  WebAssembly.compile = async (bytes) => new Module(bytes);
  /**
   * @param {BufferSource | WebAssembly.Module} source
   * @param {WebAssembly.Imports} [imports]
   */
  const instantiate = async (source, imports) => {
    if (source instanceof Module) return new Instance(source, imports);
    const module = new Module(source);
    return { module, instance: new Instance(module, imports) };
  };
  define(WebAssembly, "instantiate", instantiate);
}

/**
 * An `apply` trap gets an array made in its caller's realm, and Node reads properties of every
 * rejected promise, which a script can turn into such a call. So a callable proxy is wrapped in one
 * of ours, which keeps that array to itself.
 */
function guardProxies() {
  const NativeProxy = Proxy;
  const { revocable } = Proxy;
  const forward = { __proto__: null, apply, construct };
  /** @param {object} proxy */
  const guard = (proxy) => (typeof proxy === "function" ? new NativeProxy(proxy, forward) : proxy);

  /** @type {(target: object, handler: object) => object} */
  const GuardedProxy = function Proxy(target, handler) {
    return guard(new NativeProxy(target, handler));
  };
  /** @type {(target: object, handler: object) => object} */
  const guardedRevocable = (target, handler) => {
    const { proxy, revoke } = revocable(target, handler);
    return { proxy: guard(proxy), revoke };
  };
  define(GuardedProxy, "revocable", guardedRevocable);
  define(globalThis, "Proxy", GuardedProxy);
}
