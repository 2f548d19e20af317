import { hash, randomBytes } from 'node:crypto';

/** UTF-8 folds all lone surrogates into one character, so pass users' text through JSON.stringify first. */
export function digest(text: string): string {
  return hash('sha256', text, 'base64url');
}

const MAX_PLAIN_KEY_LENGTH = 600;

/** For keys in process memory. A long one is kept as its digest; a short one is cheaper to look up than to hash. */
export function boundedKey(key: string): string {
  return key.length > MAX_PLAIN_KEY_LENGTH ? digest(key) : key;
}

export function randomId(): string {
  return randomBytes(12).toString('base64url');
}

/** Ids that are unique across the fleet, without a call for randomness each. */
export function idSequence(): () => string {
  const prefix = randomId();
  let count = 0;
  return () => `${prefix}.${(count++).toString(36)}`;
}
