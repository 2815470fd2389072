// Strips Markdown by pattern and not by parsing it, since that decides the spaces and stray marks
// that n8n leaves behind, and workflows compare and split the result.

/** @type {[pattern: RegExp, kept: string][]} In the order applied. */
const MARKUP = [
  [/^([ \t]*)(?:[-+*]|\d\.)\s+/gm, "$1"], // list markers
  [/(?<=\n)==+|~~|```.*\n/g, ""], // underlined headings, strike-through, code fences
  [/<[-\w\s"'(),./:;=|]+>/g, ""], // HTML tags
  [/^[-=]{2,}\s*$/, ""], // a rule that is the whole text
  [/\[\^.+?\](?:: .*$)?/g, ""], // footnotes
  [/\s{0,2}\[.*?\]: .*$/, ""], // a link's definition on the last line
  [/!\[.*?\][([].*?[)\]]/g, ""], // images
  [/\[(.*?)\][([].*?[)\]]/g, "$1"], // links
  [/>/g, ""], // quotations
  [/^#{1,6}\s*([^#]*)#{0,6}/gm, "$1"], // headings
  [/([*_]{1,3})(\S.*?\S)\1/g, "$2"], // emphasis
  [/(```+)(.*?)\1/g, "$2"], // fenced code on one line
  [/`(.+?)`/g, "$1"], // inline code
  [/\n{3,}/g, "\n\n"],
];

/** @param {string} text */
export const removeMarkdown = (text) =>
  MARKUP.reduce((rest, [pattern, kept]) => rest.replace(pattern, kept), text);
