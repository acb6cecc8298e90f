-- Reads the keys under a prefix as they stand at one moment, and writes nothing, so it works on a full Redis too.
-- Returns {name, type, contents} for each. Names that match a pattern of `skipped` are left out, those that match one
-- of `bulky` have no contents, and a stream has only its length: the caller reads such keys afterwards.
local prefix, skipped, bulky = ARGV[1], cjson.decode(ARGV[2]), cjson.decode(ARGV[3])
local READS = {
  string = {'GET'}, hash = {'HGETALL'}, set = {'SMEMBERS'}, stream = {'XLEN'},
  list = {'LRANGE', 0, -1}, zset = {'ZRANGE', 0, -1, 'WITHSCORES'},
}

local function matches(name, patterns)
  for _, pattern in ipairs(patterns) do
    if string.find(name, pattern) then return true end
  end
end

local found = {}
for _, key in ipairs(redis.call('KEYS', prefix .. '*')) do
  local name = string.sub(key, #prefix + 1)
  if not matches(name, skipped) then
    local kind = redis.call('TYPE', key).ok
    local read = READS[kind]
    found[#found + 1] = {name, kind, not matches(name, bulky) and redis.call(read[1], key, unpack(read, 2))}
  end
end
return found
