-- Adds a point to the history of each bot whose version has reached a new level. Every node reports the same levels,
-- and only the first report of each counts. After the first, KEYS has two for each bot, and ARGV three.
local milestones, kept = KEYS[1], tonumber(ARGV[1])
local now = math.floor(now_ms() / 1000)

for i = 1, (#KEYS - 1) / 2 do
  local history, index = KEYS[2 * i], KEYS[2 * i + 1]
  local version, level, rating = ARGV[3 * i - 1], ARGV[3 * i], ARGV[3 * i + 1]
  if tonumber(level) > tonumber(redis.call('HGET', milestones, version) or 0) then
    redis.call('HSET', milestones, version, level)
    redis.call('RPUSH', history, string.format('[%d,%d,%s]', now, redis.call('STRLEN', index) / 4, rating))
    redis.call('LTRIM', history, -kept, -1)
  end
end
