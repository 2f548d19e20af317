import { script } from '../script';
import { GRANTING, LOCK_NAMES, READ_HOLDER } from './lockQueue';

/** ARGV: owner, leaseMs, fence, whether to look for replicas. Replies {held, hasReplica}. */
export const renewLockScript = script(`${LOCK_NAMES}${READ_HOLDER}${GRANTING}
if holder ~= owner then return {0, 0} end
redis.call('SET', lock, owner, 'PX', ARGV[2])
raise(tonumber(ARGV[3]), 0)
return {1, hasReplica(ARGV[4])}
`);
