// The only ways in which the page builds elements. Strings always become text nodes.

/** @typedef {Node | string | false | null | undefined} Child */

// In a name or a value, these would turn round the text that follows it.
const DIRECTION_CONTROLS = /[\u202a-\u202e\u2066-\u2069]/g;

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]> | string} properties Or just the class.
 * @param {Child[]} children
 */
export function make(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  fill(element, children);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
export function draw(tag, attributes = {}) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  return element;
}

/**
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, children) {
  element.replaceChildren();
  for (const child of children) if (child) element.append(spelledOut(child));
}

/** @param {Node | string} child */
function spelledOut(child) {
  if (typeof child !== "string") return child;
  return child.replace(DIRECTION_CONTROLS, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`);
}

/**
 * Make a list one stop for Tab, within which the arrow keys move.
 * @param {HTMLElement[]} members
 * @param {(from: number, key: string) => number | undefined} [move]
 * @returns {(index: number) => void} Chooses the member that Tab comes to.
 */
export function rove(members, move = (from, key) => alongList(from, key, members.length)) {
  let stop = members[0];
  const moveStop = (/** @type {number} */ index) => {
    if (!members[index]) return;
    stop.tabIndex = -1;
    stop = members[index];
    stop.tabIndex = 0;
  };
  members.forEach((member, index) => {
    member.tabIndex = index ? -1 : 0;
    member.addEventListener("focus", () => moveStop(index));
    member.addEventListener("keydown", (event) => {
      const next = event.altKey || event.metaKey ? undefined : move(index, event.key);
      if (next === undefined) return;
      event.preventDefault();
      members[next].focus();
    });
  });
  return moveStop;
}

/**
 * @param {number} from
 * @param {string} key
 * @param {number} count
 */
function alongList(from, key, count) {
  const step = { ArrowUp: -1, ArrowDown: 1, Home: -count, End: count }[key];
  return step && Math.min(Math.max(from + step, 0), count - 1);
}
