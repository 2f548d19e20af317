import { script } from '../script';

/**
 * KEYS: record. ARGV: none to read; else expected, next ('' for no value), ttlMs.
 * Replies with the value before, its remaining time and the server's time.
 */
export const swapRecordScript = script(`
local value = redis.call('GET', KEYS[1]) or ''
local remaining = math.max(redis.call('PTTL', KEYS[1]), 0)
if ARGV[1] and (value == ARGV[1] or value == '') then
  if ARGV[2] == '' then redis.call('DEL', KEYS[1]) else redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3]) end
end
local time = redis.call('TIME')
return { value, remaining, time[1] * 1000 + math.floor(time[2] / 1000) }
`);
