import type { Call } from '../../directives/policy/template';
import type { Lock } from '../../lock/hold';
import type { LockTimes } from '../../lock/locks';
import type { Picked } from '../selection/selection';
import type { Execution } from './execution';
import type { Item } from './part';
import type { Subgraph } from './subgraph';

/** A subgraph that uses the library takes the same lock again, so the gateway's has a name of its own. */
const PREFIX = 'breakwater gateway\n';

/** A call of a field before the fetch, when only the parent of a lookup's own fields is known. */
export function callBefore(
  { rules }: Subgraph,
  { credentials }: Execution,
  { part, representation }: Item,
  picked: Picked,
): Call {
  const isOnEntity = part.isLookup && part.top.children?.get(picked.parent.name)?.fields.includes(picked);
  return rules.call(picked.args, isOnEntity ? representation : undefined, credentials.viewer);
}

/** Runs a request under the locks of all the `@locked` fields in it. */
export async function underLocks<T>(
  subgraph: Subgraph,
  execution: Execution,
  items: readonly Item[],
  work: (lock?: Lock) => Promise<T>,
): Promise<T> {
  const wanted = new Map<string, LockTimes>();
  for (const item of items) {
    for (const picked of item.part.locked) {
      const rule = picked.plan?.locked;
      if (!rule) continue;
      const { texts, hasUnknown } = await rule.key.fill(callBefore(subgraph, execution, item, picked));
      // A key that cannot be filled in yet is one lock for all that it could become.
      for (const text of hasUnknown ? [rule.key.text] : texts) wanted.set(PREFIX + text, rule);
    }
  }
  // In one order everywhere, so that two callers cannot each hold what the other waits for.
  const ordered = [...wanted].sort(([a], [b]) => (a < b ? -1 : 1));
  const from = (i: number, held?: Lock): Promise<T> => {
    const next = ordered[i];
    return next ? subgraph.engine.locks.run(...next, (lock) => from(i + 1, lock)) : work(held);
  };
  return from(0);
}
