-- Makes an owner with its token, unless the name is another's. Returns nil then, and otherwise the stamp that it has
-- replaced. Repeating it changes nothing.
local owners, names, tokens, owner_tokens, stamp = unpack(KEYS)
local id, name, owner, token_hash, token_holder = unpack(ARGV)

local holder = redis.call('HGET', names, name)
if holder then return holder == id and id or nil end
redis.call('HSET', names, name, id)
redis.call('HSET', owners, id, owner)
redis.call('HSET', tokens, token_hash, token_holder)
redis.call('HSET', owner_tokens, id, token_hash)
return redis.call('GETSET', stamp, id) or ''
