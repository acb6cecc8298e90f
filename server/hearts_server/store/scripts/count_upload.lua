-- Counts one upload against the last hour's, and returns 0, or else the seconds until there is room for it. An id is
-- counted once, so repeating it is safe.
local attempts, id, most = KEYS[1], ARGV[1], tonumber(ARGV[2])
local HOUR, now = 3600, math.floor(now_ms() / 1000)

if redis.call('ZSCORE', attempts, id) then return 0 end
local recent = redis.call('ZRANGEBYSCORE', attempts, now - HOUR + 1, '+inf', 'WITHSCORES')
if #recent / 2 >= most then return (recent[2] or now) + HOUR - now end
redis.call('ZADD', attempts, now, id)
redis.call('ZREMRANGEBYSCORE', attempts, '-inf', now - HOUR)
redis.call('EXPIRE', attempts, HOUR)
return 0
