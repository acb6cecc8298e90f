-- Reads keys as they stand at one moment, and writes nothing, so it works on a full Redis too. It reads the keys that
-- it is named, the fixed keys of each ladder, and those of each bot, owner and team there. Returns {name, type,
-- contents} for each that exists. A stream has only its length: the caller reads its entries afterwards.
local ladders, prefix, of_server, of_ladder = KEYS[1], ARGV[1], cjson.decode(ARGV[2]), cjson.decode(ARGV[3])
local READS = {
  string = {'GET'}, hash = {'HGETALL'}, set = {'SMEMBERS'}, stream = {'XLEN'},
  list = {'LRANGE', '0', '-1'}, zset = {'ZRANGE', '0', '-1', 'WITHSCORES'},
}

local found, seen = {}, {}
local function read(name)
  if not seen[name] then
    local kind = redis.call('TYPE', prefix .. name).ok
    seen[name] = READS[kind] and redis.call(READS[kind][1], prefix .. name, unpack(READS[kind], 2)) or {}
    if READS[kind] then found[#found + 1] = {name, kind, seen[name]} end
  end
  return seen[name]
end

for _, name in ipairs(of_server) do read(name) end
for _, ladder in ipairs(redis.call('HVALS', ladders)) do
  local at = 'ladder:' .. cjson.decode(ladder).id .. ':'
  for _, name in ipairs(of_ladder) do read(at .. name) end
  local bots, teams = read(at .. 'bots'), read(at .. 'teams')
  for i = 2, #bots, 2 do
    local bot = cjson.decode(bots[i])
    read(at .. 'history:' .. bot.id)
    read(at .. 'owner:' .. bot.owner .. ':bots')
    read(at .. 'owner:' .. bot.owner .. ':uploads')
  end
  for i = 2, #teams, 2 do read(at .. 'owner:' .. teams[i] .. ':members') end
end
return found
