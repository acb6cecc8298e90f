-- Retires a bot. Repeating it changes nothing.
local bots, revision = unpack(KEYS)
local bot = hget_json(bots, ARGV[1])
if bot.retired then return end
bot.retired = true
redis.call('HSET', bots, bot.id, cjson.encode(bot))
redis.call('INCR', revision)
