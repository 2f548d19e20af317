import { CLAIM_LEASE_MS } from '../../entryStore';
import { script } from '../script';

/** Per claim, KEYS: claim. ARGV: token, epoch, seq. One that is taken again counts as awaited, as it may have been. */
export const renewClaimsScript = script(`#!lua flags=allow-oom
for i, key in ipairs(KEYS) do
  local token, epoch, seq = unpack(ARGV, 3 * i - 2, 3 * i)
  local held = redis.call('MGET', key)[1]
  if not held then
    redis.call('SET', key, table.concat({ token, epoch, seq, 0, 1 }, '|'), 'PX', ${CLAIM_LEASE_MS})
  elseif string.match(held, '^[^|]*') == token then
    redis.call('PEXPIRE', key, ${CLAIM_LEASE_MS})
  end
end
return {}
`);
