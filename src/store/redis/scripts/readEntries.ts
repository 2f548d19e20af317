import { script } from '../script';

/** KEYS: entries. MGET, unlike GET, takes a key of another type for a missing one. */
export const readEntriesScript = script(`#!lua flags=no-writes
local replies = {}
for i, key in ipairs(KEYS) do
  replies[i] = { redis.call('MGET', key)[1] or '', redis.call('PTTL', key) }
end
return replies
`);
