import { PLACE_MS } from '../../lockStore';
import { script } from '../script';
import { AWAITED, hasReplica, LOCK_NAMES, MICROS, QUEUEING, raise, READ_HOLDER } from './lockQueue';

/**
 * ARGV: owner, leaseMs, the highest fence seen. Then, unless all are as in brackets: whether to look for replicas (0),
 * waits (1), ticket (0), the owner it replaces (-), how many further fences to set aside (0).
 * Replies {fence, replaced, hasReplica} or just the fence if both are 0, or else {0, retryMs, ticket}.
 * A fence is at least the time in microseconds, so it still grows once its counter has gone.
 */
export const acquireLockScript = script(`${LOCK_NAMES}
local replaced, name = false, owner
if call('EXISTS', lock, queue, void) > 0 then
  ${READ_HOLDER}${QUEUEING}
  if call('EXISTS', void) == 1 then return {0, ${PLACE_MS}, 0} end
  local ticket = tonumber(ARGV[6] or 0)
  replaced = holder == (ARGV[7] or '-')
  local retry
  if not holder then
    local head, headTicket, left = first()
    if head == owner or (head and ticket > 0 and ticket < headTicket) then leave(owner) else retry = left end
  elseif holder ~= owner and not replaced then
    retry = call('PTTL', lock)
    if retry < 0 then retry = ${PLACE_MS} end
  end

  if retry then
    if ARGV[5] ~= '0' then
      if ticket == 0 then
        local last = call('ZRANGE', queue, -1, -1, 'WITHSCORES')
        ticket = math.max((tonumber(last[2]) or 0) + 1, micros())
      end
      join(ticket)
      if holder and holder == field then
        call('HSET', lock, holder .. '${AWAITED}', granted)
        call('HDEL', lock, holder)
      end
    end
    return {0, math.max(retry, 1), ticket}
  end
  if holder then call('DEL', lock) end
  if call('EXISTS', queue) == 1 then name = owner .. '${AWAITED}' end
end

${MICROS}
local fence = math.max(ARGV[3] + 1, now)
${raise(1)}
if ARGV[8] and ARGV[8] ~= '0' then call('INCRBY', counter, ARGV[8]) end
call('HSET', lock, name, text)
call('PEXPIRE', lock, ARGV[2])
local replica = ${hasReplica("ARGV[4] == '1'")}
if replica == 0 and not replaced then return fence end
return {fence, replaced and 1 or 0, replica}
`);
