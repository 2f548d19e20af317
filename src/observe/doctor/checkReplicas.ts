import type { Info } from '../../store/redis/survey';
import type { Checkup } from './checkup';

/** A replica acknowledges once a second, so 1 is no lag. */
const LAGGING_SECONDS = 3;

/** `setting` is from CONFIG GET. Where that is refused, INFO still tells whether it is above 0. */
export function checkReplicas(checkup: Checkup, info: Info, setting: number | undefined): void {
  if (info.get('role') === 'slave') {
    const fix = "Give the primary's address, or the sentinels'.";
    checkup.find('serious', 'This server is a replica', 'It takes no writes.', fix);
    return;
  }
  const replicas = [...info]
    .filter(([name]) => /^slave\d+$/.test(name))
    .map(([, line]) => new URLSearchParams(line.replaceAll(',', '&')));
  const good = info.get('min_slaves_good_slaves');
  const required = good === undefined ? 0 : (setting ?? 1);
  const shown = setting === undefined && required > 0 ? '1 or more' : required;
  checkup.facts.push(['Replicas', `${replicas.length}, min-replicas-to-write ${shown}`]);

  for (const replica of replicas) {
    const [state, lag] = [replica.get('state'), Number(replica.get('lag'))];
    if (state === 'online' && lag < LAGGING_SECONDS) continue;
    const behind = Number(info.get('master_repl_offset')) - Number(replica.get('offset'));
    checkup.find(
      'warning',
      `The replica ${replica.get('ip')}:${replica.get('port')} lags`,
      `It is ${state}, ${behind} bytes behind, and last answered ${lag} s ago. Locks wait for a replica, and a failover loses what it lacks.`,
      'Check its load and its link to the primary, or replace it.',
    );
  }
  if (required > Number(good)) {
    checkup.find(
      'serious',
      'Too few replicas to take writes',
      `Only ${good} are in step, so the server refuses writes and every instance is in an outage.`,
      'Bring a replica back, or lower min-replicas-to-write.',
    );
  } else if (required === 0 && replicas.length > 0) {
    checkup.find(
      'warning',
      'min-replicas-to-write is off',
      'After a failover the old primary may go on answering, and its instances then miss invalidations.',
      'CONFIG SET min-replicas-to-write 1, on the replicas too.',
    );
  }
}
