-- Puts up a node's notice for some milliseconds, takes down those that have run out, and returns the rest.
local board, node, notice, lifetime = KEYS[1], ARGV[1], ARGV[2], ARGV[3]
local now = now_ms()

redis.call('HSET', board, node, string.format('%d ', now + lifetime) .. notice)
local all, live = redis.call('HGETALL', board), {}
for i = 1, #all, 2 do
  local space = string.find(all[i + 1], ' ', 1, true)
  if tonumber(string.sub(all[i + 1], 1, space - 1)) > now then
    live[#live + 1] = string.sub(all[i + 1], space + 1)
  else
    redis.call('HDEL', board, all[i])
  end
end
return live
