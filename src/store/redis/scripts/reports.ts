import { script } from '../script';

/** An instance that has been silent for this long is gone. */
const REPORT_TTL_MS = 10_000;
const MAX_REPORTS = 200;

/** KEYS: the reports by instance, and when each came. */
const SWEEP = `
local reportsKey, timesKey = KEYS[1], KEYS[2]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local oldest = string.format('%d', now - ${REPORT_TTL_MS})`;

/** ARGV: instance, report. */
export const publishReportScript = script(`#!lua${SWEEP}
-- With only one of the two evicted, reports would be left that nothing removes.
if redis.call('EXISTS', timesKey) == 0 then redis.call('DEL', reportsKey) end
for _, gone in ipairs(redis.call('ZRANGEBYSCORE', timesKey, '-inf', oldest)) do
  redis.call('HDEL', reportsKey, gone)
  redis.call('ZREM', timesKey, gone)
end
if redis.call('ZSCORE', timesKey, ARGV[1]) or redis.call('ZCARD', timesKey) < ${MAX_REPORTS} then
  redis.call('HSET', reportsKey, ARGV[1], ARGV[2])
  redis.call('ZADD', timesKey, string.format('%d', now), ARGV[1])
end
for _, key in ipairs(KEYS) do redis.call('PEXPIRE', key, ${REPORT_TTL_MS}) end
return {}
`);

/** ARGV: the instance to leave out. Returns each other report with its age. */
export const readReportsScript = script(`#!lua flags=no-writes${SWEEP}
local found, reports = redis.call('ZRANGEBYSCORE', timesKey, oldest, '+inf', 'WITHSCORES'), {}
for i = 1, #found, 2 do
  local text = found[i] ~= ARGV[1] and redis.call('HGET', reportsKey, found[i])
  if text then reports[#reports + 1] = { text, math.max(0, now - found[i + 1]) } end
end
return reports
`);
