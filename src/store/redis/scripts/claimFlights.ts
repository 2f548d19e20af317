import { CLAIM_LEASE_MS, MAX_DISPLACEMENTS } from '../../entryStore';
import { script } from '../script';

/**
 * Per claim, KEYS: entry, claim, handover. ARGV: token, epoch, seq, outdatedBelow, awaited.
 * A claim reads `token|epoch|seq|displacements|awaited`, a handover `token|entry`.
 */
export const claimFlightsScript = script(`#!lua flags=allow-oom
local function claim(entryKey, claimKey, handoverKey, token, epoch, seq, outdatedBelow, awaited)
  local entry, held, handover = unpack(redis.call('MGET', entryKey, claimKey, handoverKey))
  local remaining, displacements, waiting = redis.call('PTTL', entryKey), 0, '0'
  if awaited ~= '' and handover and string.sub(handover, 1, #awaited + 1) == awaited .. '|' then
    return { 'handed', entry or '', remaining, string.sub(handover, #awaited + 2) }
  end

  local holder, heldEpoch, heldSeq, heldDisplacements, heldWaiting =
    string.match(held or '', '^([^|]+)|([^|]*)|(%d+)|(%d+)|([01])$')
  local left = holder and redis.call('PTTL', claimKey) or -1
  if left >= 0 then
    local outdated = heldEpoch ~= epoch or tonumber(heldSeq) < tonumber(outdatedBelow)
    if not outdated or tonumber(heldDisplacements) >= ${MAX_DISPLACEMENTS} then
      if heldWaiting == '0' then redis.call('SETRANGE', claimKey, #held - 1, '1') end
      return { 'held', entry or '', remaining, holder, left }
    end
    displacements, waiting = heldDisplacements + 1, heldWaiting
  end
  redis.call('SET', claimKey, table.concat({ token, epoch, seq, displacements, waiting }, '|'), 'PX', ${CLAIM_LEASE_MS})
  return { 'won', entry or '', remaining, '' }
end

local replies = {}
for i = 0, #KEYS / 3 - 1 do
  replies[i + 1] = claim(KEYS[3 * i + 1], KEYS[3 * i + 2], KEYS[3 * i + 3], unpack(ARGV, 5 * i + 1, 5 * i + 5))
end
return replies
`);
