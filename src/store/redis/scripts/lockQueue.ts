import { PLACE_MS } from '../../lockStore';

/** A counter outlasts any backward step of a clock that is shorter than this. */
const FENCE_EXPIRY_MS = 30 * 86_400_000;

/** The start of every lock script. KEYS: lock, fence, queue, places, void. ARGV[1]: the owner, `member/token`. */
export const LOCK_NAMES = `#!lua flags=allow-oom
local lock, counter, queue, places, void = unpack(KEYS)
local owner = ARGV[1]

local function whole(number) return string.format('%d', number) end

local function micros()
  local time = redis.call('TIME')
  return time[1] * 1000000 + time[2]
end
`;

export const READ_HOLDER = `
local value = redis.call('GET', lock)
local holder = value and string.match(value, '^[^|]*')
`;

export const HAS_REPLICA = `
local function hasReplica(asked)
  return asked == '1' and string.find(redis.call('INFO', 'replication'), 'state=online', 1, true) and 1 or 0
end
`;

/** `raise` takes the counter to `least`, or to `step` above what it was if that is more. It gives a number and its text. */
export const GRANTING = `
local function raise(least, step)
  local text = whole(least)
  local before = tonumber(redis.call('SET', counter, text, 'PX', '${FENCE_EXPIRY_MS}', 'GET')) or 0
  if before + step <= least then return least, text end
  text = whole(before + step)
  redis.call('SET', counter, text, 'KEEPTTL')
  return before + step, text
end
${HAS_REPLICA}`;

/** The queue orders owners by ticket, and places holds when each was last heard of. */
export const QUEUEING = `
local function leave(waiter)
  redis.call('ZREM', queue, waiter)
  redis.call('HDEL', places, waiter)
end

local function join(ticket)
  redis.call('ZADD', queue, whole(ticket), owner)
  redis.call('HSET', places, owner, whole(micros() / 1000))
  redis.call('PEXPIRE', queue, ${2 * PLACE_MS})
  redis.call('PEXPIRE', places, ${2 * PLACE_MS})
end

-- The first waiter that is alive, its ticket, and how long its place lasts.
local function first()
  while true do
    local head = redis.call('ZRANGE', queue, 0, 0, 'WITHSCORES')
    if not head[1] then return nil end
    -- By distance, so that a clock that steps back keeps no dead waiter alive.
    local age = math.abs(micros() / 1000 - (tonumber(redis.call('HGET', places, head[1])) or 0))
    if age < ${PLACE_MS} then return head[1], tonumber(head[2]), ${PLACE_MS} - age end
    leave(head[1])
  end
end

-- The inbox and the digest are read from the lock's name, which spares every release two arguments.
local function wake()
  local head = first()
  if head and head ~= owner then
    local prefix, key = string.match(lock, '^(.*):lock:{.}:(.*)$')
    redis.call('PUBLISH', prefix .. ':to:' .. string.match(head, '^[^/]*'), 'unlocked|' .. key)
  end
end
`;
