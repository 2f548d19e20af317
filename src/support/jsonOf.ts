const NEEDS_NO_ESCAPE = /^[\w .:@-]*$/;

/** As `JSON.stringify`, whose call costs more than the rest of a short key. */
export function jsonOf(text: string): string {
  return NEEDS_NO_ESCAPE.test(text) ? `"${text}"` : JSON.stringify(text);
}
