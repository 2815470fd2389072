export { transliterate } from "transliteration";
