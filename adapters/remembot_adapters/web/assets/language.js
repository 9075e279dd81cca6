// Putting messages into the page's language. They come from the same catalogues as chat's.

const BROWSER = new Intl.DateTimeFormat().resolvedOptions().locale;

let language = "en";
let messages = new Map();
let plurals = new Intl.PluralRules(language);

export const currentLanguage = () => language;

/** For dates and numbers. A browser in the page's language also knows the region. */
export const locale = () => (BROWSER.split("-")[0] === language ? BROWSER : language);

/** `translations` maps a message to its text, or to its text for each CLDR plural category. */
export function speak(code, translations) {
  language = document.documentElement.lang = code;
  messages = new Map(Object.entries(translations));
  plurals = new Intl.PluralRules(code);
}

/** Mark a constant for the catalogues. It stays English until it is given to `_`. */
export const phrase = (message) => message;

/** Translate a message, and fill in its values. If one is an element, this gives a list of children. */
export const _ = (message, values) => filled(messages.get(message) ?? message, values);

/** For an English word that has another meaning elsewhere. */
export const pgettext = (context, message) => messages.get(`${context}\x04${message}`) ?? message;

export function ngettext(singular, plural, count, values) {
  const template = messages.get(singular)?.[plurals.select(count)] ?? (count === 1 ? singular : plural);
  return filled(template, { count, ...values });
}

/** For a label beside a number. English writes it the same whatever the number, and other languages may not. */
export const counted = (label, count) => messages.get(`beside a number\x04${label}`)?.[plurals.select(count)] ?? label;

export const numeral = (number) => number.toLocaleString(locale());

export const decimal = (number, digits) =>
  number.toLocaleString(language, { minimumFractionDigits: digits, maximumFractionDigits: digits, useGrouping: false });

/** Only the template is searched for placeholders, so braces in a person's words stay as they are. */
function filled(template, values) {
  if (!values) return template;
  const value = ([name, format]) => (format ? numeral(values[name]) : values[name]);
  const pieces = template.split(/\{([\w:,]+)\}/).map((piece, at) => (at % 2 ? value(piece.split(":")) : piece));
  return pieces.some((piece) => piece instanceof Node) ? pieces : pieces.join("");
}
