// n8n expressions inside a cell: `{{ JavaScript }}` blocks in text, with extension methods.
import { compile } from "./compile.js";
import { describe, fail } from "./errors.js";
import { hasChanges, undoingChanges } from "./journal.js";
import { Column, detach } from "./results.js";
import { expressionGlobals } from "./scope.js";
import { splitTemplate } from "./template.js";

/** @typedef {import("./compile.js").Render} Render */
/** @typedef {import("./template.js").Template} Template */
/** @typedef {{ selectItem(index: number): void, currentIndex(): number }} Api */

/** @param {Api} api */
export default function install(api) {
  const globals = expressionGlobals($evaluateExpression);
  /** @type {Map<string, Render>} */
  const compiled = new Map();
  /** @type {string | undefined} The first error swallowed for the value being worked out. */
  let warning;

  /** @param {unknown} error */
  function swallow(error) {
    warning ??= describe(error);
  }

  /**
   * A template that cannot be compiled fails for each item, like any other that fails.
   * @param {Template} template
   * @returns {Render}
   */
  function prepare(template) {
    try {
      return compile(template, globals, swallow);
    } catch (error) {
      const problem = describe(error);
      return () => fail(problem);
    }
  }

  /**
   * @param {unknown} text A template, without its leading `=`.
   * @param {number} [itemIndex]
   */
  function $evaluateExpression(text, itemIndex) {
    const source = String(text);
    const render = compiled.get(source) ?? prepare(splitTemplate(source));
    compiled.set(source, render);
    const previous = api.currentIndex();
    api.selectItem(itemIndex || previous); // As in n8n, 0 means the current item.
    try {
      return undoingChanges(() => {
        const value = render();
        return hasChanges() ? detach(value) : value;
      });
    } catch (error) {
      return fail(describe(error));
    } finally {
      api.selectItem(previous);
    }
  }

  /**
   * What the engine calls: a column of results for each template, over `count` items.
   * @param {Template[]} templates
   * @param {number} first
   * @param {number} count
   */
  function $evaluateTemplates(templates, first, count) {
    const jobs = templates.map((template) => ({ render: prepare(template), column: new Column() }));
    for (let index = first; index < first + count; index++) {
      api.selectItem(index);
      for (const { render, column } of jobs) {
        warning = undefined;
        try {
          undoingChanges(() => column.add(render(), warning));
        } catch (error) {
          column.addFailure(describe(error));
        }
      }
    }
    return jobs.map((job) => job.column);
  }

  return { $evaluateExpression, $evaluateTemplates };
}
