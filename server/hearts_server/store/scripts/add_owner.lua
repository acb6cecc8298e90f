-- Makes an owner with its token, unless the name is another's. Repeating it changes nothing.
local owners, names, tokens = unpack(KEYS)
local id, name, owner, token_hash, caller = unpack(ARGV)

local holder = redis.call('HGET', names, name)
if holder and holder ~= id then return 0 end
redis.call('HSET', names, name, id)
redis.call('HSET', owners, id, owner)
redis.call('HSET', tokens, token_hash, caller)
return 1
