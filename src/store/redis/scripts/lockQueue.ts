import { PLACE_MS } from '../../lockStore';

/** A counter outlasts any backward step of a clock that is shorter than this. */
const FENCE_EXPIRY_MS = 30 * 86_400_000;

/**
 * The start of every lock script. KEYS: lock, fence, queue, places, void. ARGV[1]: the owner, `member/token`.
 * A free lock's path defines no function, since Redis makes each anew in every call.
 */
export const LOCK_NAMES = `#!lua flags=allow-oom
local call = redis.call
local lock, counter, queue, places, void = unpack(KEYS)
local owner = ARGV[1]
`;

/** Sets `now`. */
export const MICROS = `
local time = call('TIME')
local now = time[1] * 1000000 + time[2]
`;

/**
 * A lock is a hash with one field, its owner, so that a plain HDEL releases it. While anybody waits, the field ends
 * in this mark. That HDEL then finds nothing, and the script that wakes the waiter has to follow.
 */
export const AWAITED = '+';

/** Sets `field`, `holder`, and `granted`: the fence of its grant, or nothing once it has been renewed. */
export const READ_HOLDER = `
local field, granted = unpack(call('HGETALL', lock))
local holder = field
if field and string.sub(field, -1) == '${AWAITED}' then holder = string.sub(field, 1, -2) end
`;

/** An expression that gives 1 or 0. It looks only if the condition `asked` holds. */
export function hasReplica(asked: string): string {
  return `(${asked} and string.find(redis.call('INFO', 'replication'), 'state=online', 1, true) and 1 or 0)`;
}

/** Takes the counter to `fence`, or to `step` above what it was if that is more. Sets `fence` and `text` to that. */
export function raise(step: number): string {
  return `
local text = string.format('%d', fence)
local least = (tonumber(call('SET', counter, text, 'PX', '${FENCE_EXPIRY_MS}', 'GET')) or 0) + ${step}
if least > fence then
  fence, text = least, string.format('%d', least)
  call('SET', counter, text, 'KEEPTTL')
end
`;
}

/** The queue orders owners by ticket, and places holds when each was last heard of. */
export const QUEUEING = `
local function whole(number) return string.format('%d', number) end

local function micros() ${MICROS} return now end

local function leave(waiter)
  call('ZREM', queue, waiter)
  call('HDEL', places, waiter)
end

local function join(ticket)
  call('ZADD', queue, whole(ticket), owner)
  call('HSET', places, owner, whole(micros() / 1000))
  call('PEXPIRE', queue, ${2 * PLACE_MS})
  call('PEXPIRE', places, ${2 * PLACE_MS})
end

-- The first waiter that is alive, its ticket, and how long its place lasts.
local function first()
  while true do
    local head = call('ZRANGE', queue, 0, 0, 'WITHSCORES')
    if not head[1] then return nil end
    -- By distance, so that a clock that steps back keeps no dead waiter alive.
    local age = math.abs(micros() / 1000 - (tonumber(call('HGET', places, head[1])) or 0))
    if age < ${PLACE_MS} then return head[1], tonumber(head[2]), ${PLACE_MS} - age end
    leave(head[1])
  end
end

-- The inbox and the digest are read from the lock's name, which spares every release two arguments.
local function wake()
  local head = first()
  if head and head ~= owner then
    local prefix, key = string.match(lock, '^(.*):lock:{.}:(.*)$')
    call('PUBLISH', prefix .. ':to:' .. string.match(head, '^[^/]*'), 'unlocked|' .. key)
  end
end
`;
