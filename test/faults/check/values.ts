import type { Answered } from '../history';
import { entryOf, initialVersion, labelOf, rowsOf, ruleOf, type Item } from '../shelf';
import { itemsOf, type Evidence } from './evidence';
import type { Violation } from './violation';

/** Private and Same: each value is, to the byte, what one load of this very entry read from the database. */
export function* checkValues(evidence: Evidence): Iterable<Violation> {
  for (const read of evidence.reads) {
    if (read.answer.error !== undefined) continue;
    const items = itemsOf(read);
    const leaks = items.some((item) => isLeaked(evidence, read, item));
    if (!leaks && isFaithful(evidence, read, items)) continue;
    yield {
      promise: leaks ? 'Private' : 'Same',
      message: `${evidence.describe(read)} got ${read.answer.json} for ${read.viewer ?? 'an anonymous caller'}`,
    };
  }
}

function isLeaked(evidence: Evidence, read: Answered, item: Item): boolean {
  if (item.viewer !== (ruleOf(read.field).perViewer ? read.viewer : null)) return true;
  // PRIVATE stores nothing for anonymous callers.
  const load = evidence.history.loads[item.load];
  return read.field === 'privateItem' && read.viewer === null && !!load && evidence.causeOf(load) !== read;
}

function isFaithful(evidence: Evidence, read: Answered, items: Item[]): boolean {
  const [first] = items;
  const empty = read.field === 'page' ? '[]' : 'null';
  // Whether a row that was created may still look missing is for Fresh to say.
  if (!first) return read.answer.json === empty && rowsOf(read).every((row) => initialVersion(row) === 0);

  const load = evidence.history.loads[first.load];
  if (!load || load.failed || entryOf(evidence.causeOf(load)) !== entryOf(read)) return false;
  const expected = rowsOf(read)
    .map((row): Item => {
      const version =
        evidence.commitsOf(row).findLast(({ atMs }) => atMs < load.fromMs)?.version ?? initialVersion(row);
      return {
        id: String(row),
        version,
        label: labelOf(row, version),
        viewer: first.viewer,
        load: first.load,
      };
    })
    .filter(({ version }) => version > 0);
  return read.answer.json === JSON.stringify(read.field === 'page' ? expected : expected[0]);
}
