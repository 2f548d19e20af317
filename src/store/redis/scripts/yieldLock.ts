import { script } from '../script';
import { LOCK_NAMES, QUEUEING, READ_HOLDER } from './lockQueue';

/**
 * Gives back a grant that made no majority. ARGV: owner, fence, ticket or 0.
 * It names the grant by its fence, so that it cannot undo a later attempt of the same owner.
 */
export const yieldLockScript = script(`${LOCK_NAMES}${READ_HOLDER}${QUEUEING}
if holder ~= owner or granted ~= ARGV[2] then return 0 end
call('DEL', lock)
if ARGV[3] ~= '0' then join(tonumber(ARGV[3])) end
wake()
return 1
`);
