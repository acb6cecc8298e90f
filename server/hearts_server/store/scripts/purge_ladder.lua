-- Deletes a batch of a deleted ladder's games and uploads, with what other keys hold of them. Returns 1 while there are
-- more. Repeating it only carries the work on.
-- Needs _owners.lua
local log, uploads, games = unpack(KEYS)
local root, at, batch = ARGV[1], ARGV[2], tonumber(ARGV[3])
local GAME = 2

local entries = redis.call('XRANGE', log, '-', '+', 'COUNT', batch)
for _, entry in ipairs(entries) do
  redis.call('DEL', root .. 'record:' .. entry[2][GAME])
  redis.call('HDEL', games, entry[2][GAME])
  redis.call('XDEL', log, entry[1])
end
if #entries > 0 then return 1 end
local versions = redis.call('HRANDFIELD', uploads, batch)
for _, version in ipairs(versions) do delete_upload(root, at, version) end
return #versions > 0 and 1 or 0
