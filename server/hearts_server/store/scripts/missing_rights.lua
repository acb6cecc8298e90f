-- Returns those of the commands in ARGV that the caller may not run on the key. It runs none of them.
local key, missing = KEYS[1], {}

-- Newer servers check the number of arguments first, and 7.0 must never be given too few.
local function is_allowed(command)
  for arguments = 5, 0, -1 do
    local is_checked, allowed = pcall(redis.acl_check_cmd, command, unpack({key, key, key, key, key}, 1, arguments))
    if is_checked then return allowed end
  end
end

if not redis.acl_check_cmd then return missing end
for _, command in ipairs(ARGV) do
  if not is_allowed(command) then missing[#missing + 1] = command end
end
return missing
