import { messageOf, UsageError } from '../support/errors';

/** Loads the optional packages that a feed needs. `require` takes CommonJS and ES modules alike. */
export function loadPeers(kind: string, names: readonly string[]): unknown[] {
  try {
    // eslint-disable-next-line @typescript-eslint/no-require-imports
    return names.map((name) => require(name) as unknown);
  } catch (error) {
    const [cause] = messageOf(error).split('\n');
    throw new UsageError(
      `A ${kind} feed needs packages that could not be loaded (${cause}). Run: npm install ${names.join(' ')}`,
    );
  }
}
