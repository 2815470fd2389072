// Rewrites an expression so that it finds the extension methods and reports what it changes.
// No prototype is patched, so data, enumeration and Code nodes never meet those methods.
//
//   a.first()       ->  $$.method(a, "first")()
//   a.sort()        ->  $$.touch(a).sort()
//   a.b = 1         ->  $$.touch(a).b = 1
//   a?.b.first()    ->  (($$t = a) == null ? void 0 : $$.method($$t.b, "first")())
//   $if(a, b, c)    ->  (a ? b : c)
import { parse } from "acorn";

import { fail } from "../errors.js";

/** @typedef {import("acorn").AnyNode} Node */
/** @typedef {import("acorn").CallExpression} Call */
/** @typedef {import("acorn").MemberExpression} Member */
/** @typedef {{ code: string, assigned: string[] }} Rewritten `assigned` are variables' names. */

const REFUSED_KEYS = new Set(["constructor", "prototype", "__proto__"]);
/** n8n hands out a new copy of the items at each of these calls. */
const FRESH_ITEMS = /^\$(?:\(|items\(|input\.(?:all|first|last)\()/;

/**
 * As in n8n, whatever follows the first statement is checked and then ignored.
 * @param {string} source
 * @param {Set<string>} extensions
 * @param {Set<string>} mutators
 * @returns {Rewritten}
 */
export function rewrite(source, extensions, mutators) {
  const [statement] = parse(source, { ecmaVersion: "latest", preserveParens: true }).body;
  if (statement?.type !== "ExpressionStatement") {
    throw new SyntaxError(statement ? "statements belong inside a function" : "it is empty");
  }
  const rewriter = new Rewriter(source, extensions, mutators);
  return { code: rewriter.emit(statement.expression), assigned: rewriter.assigned };
}

class Rewriter {
  /** @type {string[]} */
  assigned = [];
  /** @type {Set<Node>} The property accesses that are assigned to or deleted. */
  written = new Set();

  /**
   * @param {string} source
   * @param {Set<string>} extensions
   * @param {Set<string>} mutators
   */
  constructor(source, extensions, mutators) {
    this.source = source;
    this.extensions = extensions;
    this.mutators = mutators;
  }

  /**
   * @param {Node} node
   * @returns {string}
   */
  emit(node) {
    this.noteWrite(writeTarget(node));
    // The space keeps a keyword apart from a `$$` that now follows it.
    if (node.type === "ChainExpression") return ` ${this.chain(node.expression)}`;
    if (node.type === "MemberExpression" || node.type === "CallExpression")
      return ` ${this.chain(node)}`;
    let code = "";
    let position = node.start;
    for (const child of children(node)) {
      // A shorthand property's key and value cover the same text.
      if (child.start < position) continue;
      code += this.source.slice(position, child.start) + this.emit(child);
      position = child.end;
    }
    code += this.source.slice(position, node.end);
    // Without semicolons, a statement that now starts with `(` would continue the line before it.
    return node.type === "ExpressionStatement" && /^\s*\(/.test(code) ? `0, ${code}` : code;
  }

  /** @param {Node | null} target */
  noteWrite(target) {
    if (target?.type === "Identifier") this.assigned.push(target.name);
    else if (target?.type === "MemberExpression") this.written.add(target);
    else if (target?.type === "AssignmentPattern") this.noteWrite(target.left);
    else if (target?.type === "Property") this.noteWrite(target.value);
    else if (target) children(target).forEach((child) => this.noteWrite(child));
  }

  /**
   * A whole run of accesses and calls. Its optional links become tests in front of it.
   * @param {Node} node
   * @returns {string}
   */
  chain(node) {
    /** @type {string[]} */
    const tests = [];
    /** @type {(code: string, otherwise: string) => string} */
    const guarded = (code, otherwise) =>
      tests.length ? `(${tests.join(" || ")} ? ${otherwise} : ${code})` : code;
    if (node.type === "MemberExpression" && this.written.has(node)) {
      // The property stays outside the tests, for `delete a?.b` to act on.
      return guarded(this.touched(node, this.owner(node, tests)), "{}") + this.access(node);
    }
    return guarded(this.link(node, tests), "void 0");
  }

  /**
   * @param {Node} node
   * @param {string[]} tests
   * @returns {string}
   */
  link(node, tests) {
    if (node.type === "MemberExpression") return this.owner(node, tests) + this.access(node);
    return node.type === "CallExpression" ? this.call(node, tests) : this.emit(node);
  }

  /**
   * @param {Member} member
   * @param {string[]} tests
   */
  owner(member, tests) {
    return unlessMissing(this.link(member.object, tests), member.optional, tests);
  }

  /** @param {Member} member */
  access(member) {
    const { property } = member;
    const key = property.type === "Literal" ? String(property.value) : nameOf(member);
    if (REFUSED_KEYS.has(key)) fail(`an expression cannot use '${key}'`);
    if (member.computed) return `[${this.emit(property)}]`;
    // The space keeps the dot out of a number before it.
    return `${member.object.type === "Literal" ? " " : ""}.${this.emit(property)}`;
  }

  /**
   * @param {Member} member
   * @param {string} owner
   */
  touched(member, owner) {
    return member.object.type === "Super" ? owner : `$$.touch(${owner})`;
  }

  /**
   * @param {Call} call
   * @param {string[]} tests
   */
  call({ callee, optional, arguments: nodes }, tests) {
    const args = nodes.map((node) => this.emit(node));
    const spreads = nodes.some((node) => node.type === "SpreadElement");
    if (callee.type === "Identifier" && callee.name === "$if" && !spreads) {
      if (args.length < 2) fail("$if needs a condition and a value, and may have a second value");
      return `((${args[0]}) ? (${args[1]}) : (${args[2] ?? "false"}))`;
    }
    if (callee.type !== "MemberExpression") {
      return `${unlessMissing(this.link(callee, tests), optional, tests)}(${args})`;
    }
    if (["call", "apply"].includes(nameOf(callee)) && args.length && !spreads) {
      args[0] = `$$.touch(${args[0]})`;
    }
    return `${unlessMissing(this.method(callee, optional, tests), optional, tests)}(${args})`;
  }

  /**
   * @param {Member} member
   * @param {boolean} optional Whether it is called with `?.()`.
   * @param {string[]} tests
   */
  method(member, optional, tests) {
    const name = nameOf(member);
    let owner = this.owner(member, tests);
    if (member.computed || this.mutators.has(name)) {
      const isFresh = FRESH_ITEMS.test(this.source.slice(member.start, member.end));
      owner = isFresh ? `$$.copy(${owner})` : this.touched(member, owner);
    }
    if (this.extensions.has(name) && member.object.type !== "Super") {
      return `$$.method(${owner}, "${name}", ${optional})`;
    }
    if (!optional) return owner + this.access(member);
    return `((owner, method) => method?.bind(owner))($$t = ${owner}, $$t${this.access(member)})`;
  }
}

/**
 * @param {string} code
 * @param {boolean} optional
 * @param {string[]} tests
 */
function unlessMissing(code, optional, tests) {
  if (!optional) return code;
  tests.push(`($$t = ${code}) == null`);
  return "$$t";
}

/** @param {Member} member */
const nameOf = ({ computed, property }) =>
  !computed && property.type === "Identifier" ? property.name : "";

/** @param {Node} node */
function writeTarget(node) {
  if (node.type === "AssignmentExpression") return node.left;
  const deletes = node.type === "UnaryExpression" && node.operator === "delete";
  return deletes || node.type === "UpdateExpression" ? node.argument : null;
}

/**
 * @param {Node} node
 * @returns {Node[]} In the order written, and the longer first of two that start together.
 */
function children(node) {
  return Object.values(node)
    .flat()
    .filter((value) => typeof value?.type === "string")
    .sort((a, b) => a.start - b.start || b.end - a.end);
}
