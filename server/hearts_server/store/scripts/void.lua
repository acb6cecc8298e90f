-- Frees a game's seats with no result. It does nothing to a settled game, which has no claim left.
local claims, holders, voided = unpack(KEYS)
release_claim(claims, holders, ARGV[1])
return redis.call('SET', voided, 1, 'EX', ARGV[2])
