import { script } from '../script';

/** KEYS: the live nulls, by expiry. ARGV: the cap, then key and ttlMs per null. Replies 1 for each that fits. */
export const admitNullsScript = script(`#!lua
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
if redis.call('TYPE', KEYS[1]).ok ~= 'zset' then redis.call('DEL', KEYS[1]) end
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
local admitted, longest = {}, 0
for i = 2, #ARGV, 2 do
  local fits = redis.call('ZCARD', KEYS[1]) < tonumber(ARGV[1]) or redis.call('ZSCORE', KEYS[1], ARGV[i])
  if fits then
    redis.call('ZADD', KEYS[1], now + ARGV[i + 1], ARGV[i])
    longest = math.max(longest, tonumber(ARGV[i + 1]))
  end
  admitted[i / 2] = fits and 1 or 0
end
if longest > redis.call('PTTL', KEYS[1]) then redis.call('PEXPIRE', KEYS[1], string.format('%d', longest)) end
return admitted
`);
