-- Replaces every running Elo of a ladder, but only if no game has been rated since they were worked out.
local log, running = unpack(KEYS)

if redis.call('XLEN', log) ~= tonumber(ARGV[1]) then return 0 end
redis.call('DEL', running)
for i = 2, #ARGV, 2 do redis.call('HSET', running, ARGV[i], ARGV[i + 1]) end
return 1
