import type { Info } from '../../store/redis/survey';
import { size } from './checkup';
import type { Checkup } from './checkup';

const NEARLY_FULL = 0.9;
const MORE_ROOM = 'Raise maxmemory, or shorten the ttl of the largest fields.';

export function checkMemory(checkup: Checkup, before: Info, now: Info): void {
  const policy = now.get('maxmemory_policy');
  if (policy === undefined) {
    checkup.unchecked('memory and evictions', 'INFO memory', 'INFO does not give maxmemory_policy.');
    return;
  }
  const [used, limit] = [Number(now.get('used_memory')), Number(now.get('maxmemory'))];
  const evicted = Number(now.get('evicted_keys') ?? 0);
  const lately = evicted - Number(before.get('evicted_keys') ?? 0);
  const usage = `${size(used)} of ${limit > 0 ? size(limit) : 'no limit'}`;
  checkup.facts.push(['Memory', usage], ['Eviction', `${policy}, ${evicted} keys evicted`]);

  if (limit === 0) {
    checkup.find(
      'notice',
      'Memory has no limit',
      'Redis can grow until the system kills it.',
      'CONFIG SET maxmemory <about three quarters of its RAM>',
    );
  } else if (used >= NEARLY_FULL * limit) {
    const refuses = policy === 'noeviction';
    const effect = refuses ? 'refuses new entries and locks' : 'evicts keys';
    const detail = `It uses ${usage}. At the limit it ${effect}.`;
    checkup.find(refuses ? 'serious' : 'warning', 'Memory is nearly full', detail, MORE_ROOM);
  }
  if (limit > 0 && policy !== 'noeviction') {
    checkup.find(
      'warning',
      `The eviction policy is ${policy}`,
      'A full server may evict a held lock, an idempotency record, a stock counter or the invalidation log.',
      'CONFIG SET maxmemory-policy noeviction. If you only cache, this policy is safe: a lost log costs a cold cache.',
    );
  }
  if (lately > 0) {
    checkup.find('serious', 'Keys are being evicted', `${lately} went in the last second.`, MORE_ROOM);
  } else if (evicted > 0) {
    checkup.find('warning', 'Keys have been evicted', `${evicted} since the counters were reset.`, MORE_ROOM);
  }
}
