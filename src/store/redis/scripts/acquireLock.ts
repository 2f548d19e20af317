import { PLACE_MS } from '../../lockStore';
import { script } from '../script';
import { GRANTING, LOCK_NAMES, QUEUEING, READ_HOLDER } from './lockQueue';

/**
 * ARGV: owner, leaseMs, waits, ticket or 0, the owner it replaces, the highest fence seen, whether to look for replicas,
 * how many further fences to set aside.
 * Replies {fence, replaced, hasReplica}, or {0, retryMs, ticket}.
 * A fence is at least the time in microseconds, so it still grows once its counter has gone.
 */
export const acquireLockScript = script(`${LOCK_NAMES}${GRANTING}
local function grant(replaced)
  local fence = raise(math.max(ARGV[6] + 1, micros()), 1)
  if ARGV[8] ~= '0' then redis.call('INCRBY', counter, ARGV[8]) end
  redis.call('SET', lock, owner .. '|' .. fence, 'PX', ARGV[2])
  return {tonumber(fence), replaced and 1 or 0, hasReplica(ARGV[7])}
end

if redis.call('EXISTS', lock, queue, void) == 0 then return grant(false) end
${READ_HOLDER}${QUEUEING}
if redis.call('EXISTS', void) == 1 then return {0, ${PLACE_MS}, 0} end
local ticket = tonumber(ARGV[4])
local replaced = holder == ARGV[5]
local retry
if not holder then
  local head, headTicket, left = first()
  if head == owner or (head and ticket > 0 and ticket < headTicket) then leave(owner) else retry = left end
elseif holder ~= owner and not replaced then
  retry = redis.call('PTTL', lock)
  if retry < 0 then retry = ${PLACE_MS} end
end

if retry then
  if ARGV[3] == '1' then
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
