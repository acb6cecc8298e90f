-- Revokes one token and issues another ('' for none) in a single step. The old one is given by its hash, or is the
-- holder's current one where that is ''. Returns 0 if it was given and is no longer good. Repeating it changes nothing.
-- `owner` is the holder's field in owner_tokens, and is '' for the organiser, who may have several.
local tokens, owner_tokens, revoked = unpack(KEYS)
local owner, old, new, holder = unpack(ARGV)

if new ~= '' and redis.call('HEXISTS', tokens, new) == 1 then return 1 end
if old ~= '' and redis.call('HEXISTS', tokens, old) == 0 then return 0 end
if old == '' then old = redis.call('HGET', owner_tokens, owner) end
if old then
  redis.call('SADD', revoked, old)
  redis.call('HDEL', tokens, old)
  redis.call('HDEL', owner_tokens, owner)
end
if new ~= '' then
  redis.call('HSET', tokens, new, holder)
  if owner ~= '' then redis.call('HSET', owner_tokens, owner, new) end
end
return 1
