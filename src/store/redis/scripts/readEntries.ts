import { CLAIM_LEASE_MS } from '../../entryStore';
import { script } from '../script';
import type { Script } from '../script';

/**
 * Per read, ARGV: `token|epoch|seq` of a claimant, or ''. KEYS: the entry and, for a claimant, the claim.
 * Where there is no entry, the reply is 1 for a claim won, and else 0.
 * MGET, unlike GET, takes a key of another type for a missing one.
 */
function readScript(flag: string): Script {
  return script(`#!lua flags=${flag}
local replies, k = {}, 1
for i, claimant in ipairs(ARGV) do
  local entry = redis.call('MGET', KEYS[k])[1]
  if entry then
    replies[i] = { entry, redis.call('PTTL', KEYS[k]) }
  else
    local won = claimant ~= '' and redis.call('SET', KEYS[k + 1], claimant .. '|0|0', 'NX', 'PX', ${CLAIM_LEASE_MS})
    replies[i] = won and 1 or 0
  end
  k = k + (claimant == '' and 1 or 2)
end
return replies
`);
}

/** For reads with no claimant, which a server that refuses writes still answers. */
export const readEntriesScript = readScript('no-writes');
export const readOrClaimScript = readScript('allow-oom');
