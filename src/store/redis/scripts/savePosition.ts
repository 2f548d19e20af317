import { CHANGES_EXPIRY_MS } from '../changeKeys';
import { script } from '../script';

/** KEYS: position. ARGV: fence, position. */
export const savePositionScript = script(`#!lua flags=allow-oom
if redis.pcall('HGET', KEYS[1], 'fence') ~= ARGV[1] then return 0 end
redis.call('HSET', KEYS[1], 'position', ARGV[2])
return redis.call('PEXPIRE', KEYS[1], ${CHANGES_EXPIRY_MS})
`);
