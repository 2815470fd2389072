// Splits text as the engine's `templates.split` does, for templates that only a script has seen.

/** @typedef {[texts: string[], blocks: string[]]} Template There is one more text than blocks. */

/**
 * Where `braces` next appear without an odd number of backslashes before them, or -1.
 * @param {string} text
 * @param {string} braces
 * @param {number} start
 */
function findUnescaped(text, braces, start) {
  for (let at = text.indexOf(braces, start); at >= 0; at = text.indexOf(braces, at + 2)) {
    let backslashes = 0;
    while (text[at - backslashes - 1] === "\\") backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return -1;
}

/**
 * @param {string} source
 * @returns {Template}
 */
export function splitTemplate(source) {
  const texts = [];
  const blocks = [];
  let position = 0;
  for (let open; (open = findUnescaped(source, "{{", position)) >= 0;) {
    texts.push(source.slice(position, open).replaceAll("\\\\", "\\"));
    if (open + 2 === source.length) return [texts, blocks];
    const found = findUnescaped(source, "}}", open + 2);
    const close = found < 0 ? source.length : found;
    blocks.push(source.slice(open + 2, close).replace("\\}}", "}}"));
    position = close + 2;
  }
  return [[...texts, source.slice(position)], blocks];
}
