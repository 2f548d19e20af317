import { script } from '../script';

/** KEYS: lock. ARGV: token, channel, key. */
export const releaseLockScript = script(`#!lua flags=allow-oom
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
redis.call('DEL', KEYS[1])
redis.call('PUBLISH', ARGV[2], 'unlocked|' .. ARGV[3])
return 1
`);
