// Runs a format's library for the engine's nodes. See taskcell_engine/nodes/_formats.py.
import { input, load } from "#core";

/**
 * Calls a function of `lazy/FORMAT.js` for each item, with its `json` and the shared arguments.
 * @param {string} converter `FORMAT.FUNCTION`
 * @param {object} shared
 * @returns {({ value: unknown } | { error: string })[]}
 */
export function $convertEach(converter, shared) {
  const [format, name] = converter.split(".");
  if (!/^[a-z-]+$/.test(format)) throw new TypeError(`'${format}' is not a format`);
  const convert = load(`formats/${format}`)[name];
  return input.items.map((item) => {
    try {
      return { value: convert({ ...shared, ...item.json }) };
    } catch (error) {
      const { message } = /** @type {Error} */ (error);
      return { error: /call stack size/.test(message) ? "it is nested too deeply" : message };
    }
  });
}
