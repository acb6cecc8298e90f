-- Returns the games that one node has claimed. It writes nothing.
local all, games = redis.call('HGETALL', KEYS[1]), {}
for i = 1, #all, 2 do
  if string.find(all[i + 1], ARGV[1], 1, true) and cjson.decode(all[i + 1]).node == ARGV[1] then
    table.insert(games, all[i])
  end
end
return games
