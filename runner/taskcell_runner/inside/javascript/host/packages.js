// Finds the files of the npm packages that the operator allows, by Node's own rules.
"use strict";

const { readFileSync } = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");

/**
 * The file that a script's `require(request)` means, or "" if it names no allowed package.
 * @param {string} request
 * @param {Record<string, string>} packages Folders by name.
 */
function resolvePackage(request, packages) {
  const name = Object.keys(packages).find((name) => `${request}/`.startsWith(`${name}/`));
  if (name === undefined || request.split("/").includes("..")) return "";
  const manifest = path.join(packages[name], "package.json");
  const { name: ownName, exports } = JSON.parse(readFileSync(manifest, "utf8"));
  // A package can reach its `exports` by its own name, wherever its folder is.
  const subpath = request.slice(name.length);
  return resolveDependency(exports ? ownName + subpath : `.${subpath || "/"}`, manifest);
}

/**
 * The file that `require(request)` means in the file `parent`, or the name of a Node module.
 * @param {string} request
 * @param {string} parent
 */
function resolveDependency(request, parent) {
  return createRequire(parent).resolve(request);
}

module.exports = { resolveDependency, resolvePackage };
