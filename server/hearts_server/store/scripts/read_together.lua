-- Runs one reading command on each key, and returns their replies as of one moment. ARGV has the commands' names.
-- A full Redis refuses a transaction, even one that only reads, and runs this.
local replies = {}
for i, key in ipairs(KEYS) do replies[i] = redis.call(ARGV[i], key) end
return replies
