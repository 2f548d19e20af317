import { CHANGES_EXPIRY_MS } from '../changeKeys';
import { script } from '../script';

/**
 * KEYS: position. ARGV: fence. The last claim wins, whatever its fence: one that came late costs the
 * follower a new claim, whereas a fence from a server with a fast clock would stop the feed.
 */
export const claimPositionScript = script(`#!lua flags=allow-oom
if redis.call('TYPE', KEYS[1]).ok ~= 'hash' then redis.call('DEL', KEYS[1]) end
redis.call('HSET', KEYS[1], 'fence', ARGV[1])
redis.call('PEXPIRE', KEYS[1], ${CHANGES_EXPIRY_MS})
return redis.call('HGET', KEYS[1], 'position')
`);
