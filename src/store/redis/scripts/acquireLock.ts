import { PLACE_MS } from '../../lockStore';
import { script } from '../script';
import { GRANTING, LOCK_NAMES, QUEUEING, READ_HOLDER } from './lockQueue';

/**
 * ARGV: owner, leaseMs, the highest fence seen, whether to look for replicas, waits. Then, unless all are empty:
 * ticket or 0, the owner it replaces, how many further fences to set aside.
 * Replies {fence, replaced, hasReplica} or just the fence if both are 0, or else {0, retryMs, ticket}.
 * A fence is at least the time in microseconds, so it still grows once its counter has gone.
 */
export const acquireLockScript = script(`${LOCK_NAMES}${GRANTING}
local function grant(replaced)
  local fence, text = raise(math.max(ARGV[3] + 1, micros()), 1)
  if ARGV[8] and ARGV[8] ~= '0' then redis.call('INCRBY', counter, ARGV[8]) end
  redis.call('SET', lock, owner .. '|' .. text, 'PX', ARGV[2])
  local replica = hasReplica(ARGV[4])
  if replica == 0 and not replaced then return fence end
  return {fence, replaced and 1 or 0, replica}
end

if redis.call('EXISTS', lock, queue, void) == 0 then return grant(false) end
${READ_HOLDER}${QUEUEING}
if redis.call('EXISTS', void) == 1 then return {0, ${PLACE_MS}, 0} end
local ticket = tonumber(ARGV[6] or 0)
local replaced = holder == (ARGV[7] or '-')
local retry
if not holder then
  local head, headTicket, left = first()
  if head == owner or (head and ticket > 0 and ticket < headTicket) then leave(owner) else retry = left end
elseif holder ~= owner and not replaced then
  retry = redis.call('PTTL', lock)
  if retry < 0 then retry = ${PLACE_MS} end
end

if retry then
  if ARGV[5] == '1' then
    if ticket == 0 then
      local last = redis.call('ZRANGE', queue, -1, -1, 'WITHSCORES')
      ticket = math.max((tonumber(last[2]) or 0) + 1, micros())
    end
    join(ticket)
  end
  return {0, math.max(retry, 1), ticket}
end
return grant(replaced)
`);
