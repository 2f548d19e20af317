import { script } from '../script';

const FENCE_EXPIRY_MS = 60_000;

/**
 * KEYS: lock, fence. ARGV: token, leaseMs. Replies with the fence, or minus the holder's remaining time.
 * A fence is at least the time in microseconds, so it still grows once its key has gone.
 */
export const acquireLockScript = script(`#!lua flags=allow-oom
if not redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) then
  return -math.max(redis.call('PTTL', KEYS[1]), 1)
end
local time = redis.call('TIME')
local fence = math.max((tonumber(redis.call('GET', KEYS[2])) or 0) + 1, time[1] * 1000000 + time[2])
redis.call('SET', KEYS[2], string.format('%d', fence), 'PX', ${FENCE_EXPIRY_MS})
return fence
`);
