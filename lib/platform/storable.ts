/** Text as Postgres can store it: NUL and lone surrogates become U+FFFD. */
export function storable(text: string): string {
  return text.isWellFormed() && !text.includes("\0") ? text : text.toWellFormed().replaceAll("\0", "\uFFFD");
}
