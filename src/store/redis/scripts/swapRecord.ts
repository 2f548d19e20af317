import { script } from '../script';
import { hasReplica } from './lockQueue';

/**
 * KEYS: record. ARGV: none to read; else expected, next ('' for no value), ttlMs.
 * Replies with the value before, its remaining time, the server's time, and 1 if a replica has yet to get a new value.
 */
export const swapRecordScript = script(`
local owed = 0
local value = redis.call('GET', KEYS[1]) or ''
local remaining = math.max(redis.call('PTTL', KEYS[1]), 0)
if ARGV[1] and (value == ARGV[1] or value == '') then
  if ARGV[2] == '' then
    redis.call('DEL', KEYS[1])
  else
    redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
    if value ~= ARGV[2] then owed = ${hasReplica('true')} end
  end
end
local time = redis.call('TIME')
return { value, remaining, time[1] * 1000 + math.floor(time[2] / 1000), owed }
`);

/** A write for WAIT to follow. KEYS: record. ARGV: the SHA-1 of its value, ttlMs. Replies 1 if it has that value. */
export const touchRecordScript = script(`
if redis.sha1hex(redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
return redis.call('PEXPIRE', KEYS[1], ARGV[2])
`);
