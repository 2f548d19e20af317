import type { Entry } from './entry';
import type { Read } from './read';

/** The key to try next if the entry was made for another variant of this read, or else undefined. */
export function variantKey(read: Read, key: string, { variant }: Entry): string | undefined {
  const own = variant && read.variantOf(variant.aspects);
  return own === variant?.digest ? undefined : `${key} ${own as string}`;
}
