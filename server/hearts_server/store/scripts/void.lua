-- Frees a game's seats with no result, and notes why, unless a reason is there already. It does nothing to a settled
-- game, which has no claim left.
local claims, holders, voided = unpack(KEYS)
local game, seconds, reason = unpack(ARGV)
release_claim(claims, holders, game)
return redis.call('SET', voided, reason, 'EX', seconds, 'NX')
