-- Adds entries to logs, other than those that have just been closed, and keeps the newest of each. KEYS has each log
-- and then its mark of being closed. ARGV has, after two limits, each log's count of entries and then their scores and
-- texts. An entry is a member of a set, so a repeat adds nothing.
local kept, seconds, next_argument = tonumber(ARGV[1]), ARGV[2], 3

for i = 1, #KEYS, 2 do
  local first, last = next_argument + 1, next_argument + 2 * tonumber(ARGV[next_argument])
  if redis.call('EXISTS', KEYS[i + 1]) == 0 then
    redis.call('ZADD', KEYS[i], unpack(ARGV, first, last))
    redis.call('ZREMRANGEBYRANK', KEYS[i], 0, -kept - 1)
    redis.call('EXPIRE', KEYS[i], seconds)
  end
  next_argument = last + 1
end
