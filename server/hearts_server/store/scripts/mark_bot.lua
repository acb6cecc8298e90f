-- Sets or clears a mark such as `retired` on a bot, if the ladder has that bot. Repeating it changes nothing.
local bots, revision = unpack(KEYS)
local bot, mark, is_set = hget_json(bots, ARGV[1]), ARGV[2], ARGV[3] == '1'

if not bot or (bot[mark] or false) == is_set then return end
bot[mark] = is_set or nil
redis.call('HSET', bots, bot.id, cjson.encode(bot))
redis.call('INCR', revision)
