-- Takes one step of a SCAN, and leaves out the keys that start with a text, if one is given. It writes nothing.
local cursor, pattern, count, skipped = unpack(ARGV)

local step, kept = redis.call('SCAN', cursor, 'MATCH', pattern, 'COUNT', count), {}
for _, key in ipairs(step[2]) do
  if skipped == '' or string.sub(key, 1, #skipped) ~= skipped then kept[#kept + 1] = key end
end
return {step[1], kept}
