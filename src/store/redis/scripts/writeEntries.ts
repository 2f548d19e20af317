import { HANDOVER_MS } from '../../entryStore';
import { script } from '../script';

/**
 * Per write, KEYS: entry, claim, handover. ARGV: text, ttlMs, token, channel, key.
 * No `allow-oom`: a full Redis refuses the whole call, and the claims are then released without entries.
 */
function writeScript(shebang: string): ReturnType<typeof script> {
  return script(`${shebang}
for i = 0, #KEYS / 3 - 1 do
  local entryKey, claimKey, handoverKey = unpack(KEYS, 3 * i + 1, 3 * i + 3)
  local text, ttl, token, channel, key = unpack(ARGV, 5 * i + 1, 5 * i + 5)
  if ttl ~= '0' then redis.call('SET', entryKey, text, 'PX', ttl) end

  local held = token ~= '' and redis.call('MGET', claimKey)[1]
  if held and string.match(held, '^[^|]*') == token then
    redis.call('DEL', claimKey)
    if string.sub(held, -1) == '1' then
      if text ~= '' then redis.call('SET', handoverKey, token .. '|' .. text, 'PX', ${HANDOVER_MS}) end
      redis.call('PUBLISH', channel, 'landed|' .. key)
    end
  end
end
return {}
`);
}

export const writeEntriesScript = writeScript('#!lua');
export const releaseClaimsScript = writeScript('#!lua flags=allow-oom');
