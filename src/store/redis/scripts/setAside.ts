import { CHANGES_EXPIRY_MS } from '../changeKeys';
import { script } from '../script';

const MAX_DEAD_LETTERS = 1000;

/** KEYS: dead letters. ARGV: fields and values. */
export const setAsideScript = script(`#!lua flags=allow-oom
if redis.call('TYPE', KEYS[1]).ok ~= 'stream' then redis.call('DEL', KEYS[1]) end
redis.call('XADD', KEYS[1], 'MAXLEN', ${MAX_DEAD_LETTERS}, '*', unpack(ARGV))
redis.call('PEXPIRE', KEYS[1], ${CHANGES_EXPIRY_MS})
`);
