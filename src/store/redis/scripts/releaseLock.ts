import { script } from '../script';
import { LOCK_NAMES, QUEUEING, READ_HOLDER } from './lockQueue';

const VOID_MS = 120_000;

/**
 * ARGV: owner. Replies 1 if the owner held the lock.
 * If it did not, its bid may still be in the buffers of a connection that was dropped, and must not win later.
 */
export const releaseLockScript = script(`${LOCK_NAMES}${READ_HOLDER}
local held = holder == owner
if held then
  call('DEL', lock)
  if call('EXISTS', queue) == 0 then return 1 end
end
${QUEUEING}
if not held then
  leave(owner)
  call('SET', void, 1, 'PX', ${VOID_MS})
end
if held or not holder then wake() end
return held and 1 or 0
`);
