// Bundles the code that runs inside a script's context, with the npm packages that it uses.
import { mkdir, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { isBuiltin } from "node:module";
import path from "node:path";
import { fileURLToPath } from "node:url";

import { build } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));
const cell = path.join(root, "runner/taskcell_runner/inside/javascript");
const built = path.join(cell, "built");

/** Imports that every bundle gets from the context's one copy, rather than bundling its own. */
const SHARED = ["#core", "buffer", "luxon"];

/** @returns {Promise<Record<string, string>>} The entry file of each bundle, by name. */
async function entryPoints() {
  const realm = path.join(cell, "realm");
  const files = await readdir(realm, { recursive: true });
  return Object.fromEntries(
    files
      .filter((file) => /^(\w+\/index|(\w+\/)?lazy\/[\w/-]+)\.js$/.test(file))
      .map((file) => [file.replace(/lazy\/|\/index|\.js$/g, ""), path.join(realm, file)]),
  );
}

/** @type {import("esbuild").Plugin} */
const shareImports = {
  name: "share-imports",
  setup(plugin) {
    plugin.onResolve(
      { filter: new RegExp(`^(${SHARED.join("|")})$`) },
      ({ path: name, importer }) =>
        importer === path.join(cell, `realm/lazy/${name}.js`) ? null : { external: true },
    );
  },
};

/** @type {import("esbuild").Plugin} Gives packages the same Node modules as `require` does. */
const shareNodeModules = {
  name: "share-node-modules",
  setup(plugin) {
    plugin.onResolve({ filter: /^[a-z]/ }, ({ path: request, importer }) => {
      const name = request.replace(/^node:|\/$/g, "");
      const shared =
        importer.startsWith(path.join(root, "node_modules")) &&
        (isBuiltin(name) || name === "undici");
      return shared ? { path: `node:${name}`, external: true } : null;
    });
  },
};

/** @type {import("esbuild").Plugin} Unlike Node 24, assert finds any two URLs or causes equal. */
const completeComparisons = {
  name: "complete-comparisons",
  setup(plugin) {
    plugin.onLoad({ filter: /assert\/build\/internal\/util\/comparisons\.js$/ }, async (file) => {
      const source = await readFile(file.path, "utf8");
      const anchor = "if (val1Tag !== val2Tag) {";
      if (!source.includes(anchor)) throw new Error(`${file.path} no longer has '${anchor}'`);
      const checks = `
        var hiddenKeys = { "[object URL]": ["href"], "[object Error]": ["cause", "errors"] }[val1Tag];
        if (hiddenKeys?.some((key) => !innerDeepEqual(val1[key], val2[key], strict, memos))) return false;`;
      return { contents: source.replace(anchor, checks + anchor) };
    });
  },
};

/** @param {string[]} inputs The files that went into the bundles. */
async function licences(inputs) {
  const folders = inputs.flatMap(
    (file) => file.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
  );
  const notices = [...new Set(folders)].sort().map(async (relative) => {
    const folder = path.join(root, relative);
    const manifest = JSON.parse(await readFile(path.join(folder, "package.json"), "utf8"));
    const file = (await readdir(folder)).find((name) => /^licen[cs]e/i.test(name));
    const text = file ? await readFile(path.join(folder, file), "utf8") : manifest.license;
    return `== ${manifest.name} ${manifest.version} ==\n\n${text.trim()}\n`;
  });
  return (await Promise.all(notices)).join("\n");
}

/**
 * Cells may be starting meanwhile, and must never read half a file.
 * @param {string} file
 * @param {string} text
 */
async function replaceFile(file, text) {
  const draft = `${file}.${process.pid}`;
  await mkdir(path.dirname(file), { recursive: true });
  await writeFile(draft, text);
  await rename(draft, file);
}

const { outputFiles, metafile } = await build({
  absWorkingDir: root,
  entryPoints: await entryPoints(),
  outdir: built,
  bundle: true,
  format: "cjs",
  platform: "neutral",
  mainFields: ["module", "main"],
  // Its other builds bring an HTTP client.
  alias: { cheerio: "./node_modules/cheerio/dist/browser/index.js" },
  // A context has no `process`. node-html-markdown looks there for a debugging switch, and assert
  // for a terminal and a way to warn.
  define: {
    "process.env.LOG_PERF": "false",
    "process.stderr": "undefined",
    "process.emitWarning": "undefined",
  },
  target: "node20",
  minifyWhitespace: true,
  legalComments: "none",
  // Strict frames hide their function and receiver from `caller` and from stack trace hooks.
  banner: { js: '"use strict";' },
  plugins: [shareImports, shareNodeModules, completeComparisons],
  metafile: true,
  write: false,
});

await Promise.all(outputFiles.map((file) => replaceFile(file.path, file.text)));
await replaceFile(path.join(built, "LICENSES.txt"), await licences(Object.keys(metafile.inputs)));

for (const name of await readdir(built, { recursive: true })) {
  const file = path.join(built, name);
  if (name.endsWith(".js") && !outputFiles.some((output) => output.path === file)) await rm(file);
}
