-- Returns a line for each ladder, which changes whenever there is anything new to read: its revision, the id of its
-- last result, and that game's id. The keys are each ladder's revision and then its results. It writes nothing.
local marks = {}
for i = 1, #KEYS, 2 do
  local last = redis.call('XREVRANGE', KEYS[i + 1], '+', '-', 'COUNT', 1)[1]
  local game = ''
  for field = 1, last and #last[2] or 0, 2 do
    if last[2][field] == 'game' then game = last[2][field + 1] end
  end
  table.insert(marks, (redis.call('GET', KEYS[i]) or '0') .. ' ' .. (last and last[1] or '0-0') .. ' ' .. game)
end
return table.concat(marks, '\n')
