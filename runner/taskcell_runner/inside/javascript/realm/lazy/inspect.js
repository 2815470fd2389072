// Node's own formatting, as a package.
export { format, formatWithOptions, inspect } from "node-inspect-extracted";
