export { parse, stringify } from "fast-querystring";
