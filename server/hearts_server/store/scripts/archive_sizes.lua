-- Returns the bytes of each archive in KEYS, which are 0 for one that has gone. Only its last chunk can be short.
local sizes = {}
for i, archive in ipairs(KEYS) do
  local last = redis.call('HLEN', archive) - 1
  sizes[i] = last < 0 and 0 or last * redis.call('HSTRLEN', archive, '0') + redis.call('HSTRLEN', archive, last)
end
return sizes
