-- Marks the data as having fields that the first release cannot read, so that no node of that release starts on it.
-- While such nodes hold leases, it changes nothing and returns the address, or else the id, of each. Repeating it
-- changes nothing.
local format, leases, tolerant_leases, nodes = unpack(KEYS)
local first_format, extended_format = unpack(ARGV)

if redis.call('GET', format) ~= first_format then return {} end
local strict = {}
for _, node in ipairs(redis.call('ZRANGEBYSCORE', leases, now_ms() + 1, '+inf')) do
  if not redis.call('ZSCORE', tolerant_leases, node) then
    local notice = redis.call('HGET', nodes, node)
    local status = notice and live_notice(notice)
    local address = status and cjson.decode(status).address or ''
    table.insert(strict, address ~= '' and address or node)
  end
end
if #strict == 0 then
  redis.call('DEL', format) -- With this as its first write, a full Redis runs it, as deleting a ladder needs.
  redis.call('SET', format, extended_format)
end
return strict
