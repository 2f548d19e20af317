import { script } from '../script';
import { hasReplica, LOCK_NAMES, raise, READ_HOLDER } from './lockQueue';

/** ARGV: owner, leaseMs, fence, whether to look for replicas. Replies {held, hasReplica}. */
export const renewLockScript = script(`${LOCK_NAMES}${READ_HOLDER}
if holder ~= owner then return {0, 0} end
call('HSET', lock, field, '')
call('PEXPIRE', lock, ARGV[2])
local fence = tonumber(ARGV[3])
${raise(0)}
return {1, ${hasReplica("ARGV[4] == '1'")}}
`);
