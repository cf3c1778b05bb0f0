/** Above any deliverable address, and where `ratchet.normal_address` cuts one off. */
export const LONGEST_ADDRESS = 320;

/** For a word that is not to be missed, however odd. */
export function isAddressLike(word: string): boolean {
  return word.includes("@") && word.length <= LONGEST_ADDRESS;
}

const ADDRESS = /[\p{L}\p{N}_+%][^\s@"“”„«»<>()[\]|,;:]*@[\p{L}\p{M}\p{N}._-]*/gu;

/** The different email addresses in a text, or their starts. */
export function addressesIn(text: string): string[] {
  const found = text.replace(/\s*@\s+(?=\S+\.\S)|\s+@(?=\S+\.\S)/g, "@").match(ADDRESS) ?? [];
  const addresses = found.map((address) => address.replace(/[._-]+$/, ""));
  return [...new Map(addresses.map((address) => [address.toLowerCase(), address])).values()];
}

const BARE_ADDRESS =
  /^(?:"[^"]+"|[^\s@"“”„«»‘<>()[\],;:\p{Cf}]+)@(?:[\p{L}\p{M}\p{N}._-]*[\p{L}\p{M}\p{N}]|\[[\w.:]+\])$/u;

/** The text, if it is an address with nothing around it, however odd. */
export function bareAddress(text: string): string | undefined {
  return BARE_ADDRESS.exec(text)?.[0];
}

/** The one address that was pasted, if it is one. A bare one stays as it is, however odd: trimmed, it may be someone else's. */
export function readAddress(pasted: string): string | undefined {
  const text = pasted.trim();
  const [address, ...others] = bareAddress(text) ? [text] : addressesIn(text.replace(/\p{Cf}/gu, ""));
  return others.length === 0 ? address : undefined;
}

/** The address that a text is and no more: bare, in quotes, as a link, or as `Name <address>`. Its domain has a dot. */
export function wholeAddress(text: string): string | undefined {
  if (!isAddressLike(text)) return undefined;
  const [, name = "", bracketed] = /^([^<>;\t]*)<([^<>]+)>$/.exec(text) ?? [];
  if (name.includes("@") && !name.includes(bracketed ?? "")) return undefined;
  const address = (bracketed ?? text)
    .replace(/\p{Cf}/gu, "")
    .replace(/^[\s"'“‘]+|[\s"'”’.,;]+$/g, "")
    // A link with escapes spells another address than it seems to.
    .replace(/^mailto:([^?%]+)(?:\?[^@]*)?$/i, "$1");
  // A bar is a list's delimiter, and U+FFFD a letter that was lost in decoding.
  return /^[^|\uFFFD]+@([^.]+\.)+[^.]+$/.test(address) ? bareAddress(address) : undefined;
}
