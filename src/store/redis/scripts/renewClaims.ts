import { CLAIM_LEASE_MS } from '../../entryStore';
import { script } from '../script';

/** Per claim, KEYS: claim. ARGV: token. */
export const renewClaimsScript = script(`#!lua flags=allow-oom
for i, key in ipairs(KEYS) do
  if string.match(redis.call('MGET', key)[1] or '', '^[^|]*') == ARGV[i] then
    redis.call('PEXPIRE', key, ${CLAIM_LEASE_MS})
  end
end
return {}
`);
