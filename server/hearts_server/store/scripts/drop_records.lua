-- Deletes the oldest records of a ladder, a batch at most, until only those of its newest games are left. Results stay.
-- Returns the number of the newest game whose record has gone. Repeating it only carries the work on.
local log, dropped = unpack(KEYS)
local record_prefix, kept, batch = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local GAME = 2

local done = tonumber(redis.call('GET', dropped) or 0)
local last = math.min(redis.call('XLEN', log) - kept, done + batch)
if last <= done then return done end
for _, entry in ipairs(redis.call('XRANGE', log, string.format('%d', done + 1), string.format('%d', last))) do
  redis.call('DEL', record_prefix .. entry[2][GAME])
end
redis.call('SET', dropped, string.format('%d', last))
return last
