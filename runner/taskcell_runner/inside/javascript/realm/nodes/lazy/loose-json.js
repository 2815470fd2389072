// Two ways to read text that is nearly JSON. Both give null if they cannot.
import { parse } from "acorn";
import { jsonrepair } from "jsonrepair";

/**
 * JSON with slips in it, such as a missing quote or a comma too many.
 * @param {string} text
 */
export function repair(text) {
  try {
    return JSON.parse(jsonrepair(text));
  } catch {
    return null;
  }
}

/**
 * An object as JavaScript writes it.
 * @param {string} text
 */
export function literal(text) {
  try {
    const [statement] = parse(`(${text})`, { ecmaVersion: "latest" }).body;
    const node = statement.type === "ExpressionStatement" && statement.expression;
    return node && node.type === "ObjectExpression" ? dataIn(node) : null;
  } catch {
    return null;
  }
}

/**
 * A bare name stands for itself, and whatever would have to be run is left out.
 * @param {import("acorn").AnyNode | null} node
 * @returns {unknown}
 */
function dataIn(node) {
  if (node?.type === "Literal") return node.value;
  if (node?.type === "Identifier") return node.name;
  if (node?.type === "ArrayExpression") return node.elements.map(dataIn);
  if (node?.type === "ObjectExpression") {
    const fields = node.properties.filter((field) => field.type === "Property");
    return Object.fromEntries(fields.map((field) => [dataIn(field.key), dataIn(field.value)]));
  }
  if (node?.type !== "UnaryExpression") return undefined;
  const operand = dataIn(node.argument);
  return node.operator === "-" && typeof operand === "number" ? -operand : operand;
}
