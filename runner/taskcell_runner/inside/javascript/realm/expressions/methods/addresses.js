// Recognises e-mail addresses, domains and URLs, as loosely as n8n does.

const IPV4 = String.raw`\d{1,3}(?:\.\d{1,3}){3}`;
const HOST = String.raw`(?:[\w-]+\.)+(?:xn--[a-z\d]+|[a-z]{2,})|localhost|${IPV4}`;
const SCHEME = "(?:https?|ftp)://";
const AFTER_HOST = String.raw`(?::\d+)?(?:[/?#]\S*)?`;

const URL_IN_TEXT = new RegExp(String.raw`${SCHEME}(?:${HOST})\S*`, "i");
const DOMAIN = new RegExp(`^(?:${HOST})${AFTER_HOST}$`, "i");
const LOCATION = new RegExp(`^(?:${SCHEME})?(?:mailto:)?(?://)?(${HOST})${AFTER_HOST}$`, "i");
const PATH = /^[a-z][a-z\d+.-]*:\/\/(?=.)[^/?#]*([^?#]*)/is;

// Found from the `@` and then backwards, so that a long text without one is only read once.
const ATOM = String.raw`[^\s.@"<>()[\]\\,;:]+`;
const MAILBOX = String.raw`(?:${ATOM}\.)*${ATOM}|"[^"\n]+"`;
const MAIL_DOMAIN = String.raw`(?:[a-z\d-]+\.)+[a-z]{2,}|\[${IPV4}\]`;
const EMAIL = new RegExp(`@(?<=(${MAILBOX})@)(${MAIL_DOMAIN})`, "i");

/** @param {string} text */
const isEmail = (text) => !text.includes(" ") && EMAIL.test(text);

/** @type {Record<string, (text: string) => unknown>} */
export const addressMethods = {
  isEmail,
  isDomain: (text) => DOMAIN.test(text),
  isUrl: (text) => URL_IN_TEXT.exec(text)?.[0] === text,
  extractEmail: (text) => EMAIL.exec(text)?.slice(1).join("@"),
  extractDomain: (text) => (isEmail(text) ? EMAIL.exec(text)?.[2] : LOCATION.exec(text)?.[1]),
  extractUrl: (text) => URL_IN_TEXT.exec(text)?.[0],
  extractUrlPath: (text) => PATH.exec(text)?.[1].replace(/^$/, "/"),
};
