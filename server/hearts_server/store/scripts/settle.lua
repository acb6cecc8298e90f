-- Rates a claimed game exactly once: its result, record, running Elo, bots' lists of games, slot and freed seats change
-- together or not at all. A repeat gets the first answer again. A game with no claim is void, and gets nil.
local claims, holders, games, record_key, log, running, conduct, versions, slots, played = unpack(KEYS)
local game, ladder, rounds, seats_json, record = unpack(ARGV)
local START, K = tonumber(ARGV[6]), tonumber(ARGV[7])
local FORFEITS_TO_BENCH, FIRST_BENCH, LONGEST_BENCH = tonumber(ARGV[8]), tonumber(ARGV[9]), tonumber(ARGV[10])
local games_prefix, losses_prefix = ARGV[11], ARGV[12]
local VERSION, PLACE, FORFEITED = 1, 2, 5
local seats = cjson.decode(seats_json)

local function answer(number)
  local benched = {}
  for i, seat in ipairs(seats) do benched[i] = bench_left_ms(conduct, seat[VERSION]) end
  return {redis.call('XRANGE', log, number, number)[1], benched}
end

-- The sums of rating/running.py, in the same order.
local function running_elo()
  local before, moved = {}, {}
  for _, seat in ipairs(seats) do
    before[seat[VERSION]] = tonumber(redis.call('HGET', running, seat[VERSION]) or START)
    moved[seat[VERSION]] = 0
  end
  for i = 1, #seats do
    for j = i + 1, #seats do
      local first, second = seats[i][VERSION], seats[j][VERSION]
      if first ~= second then
        local score = seats[i][PLACE] < seats[j][PLACE] and 1 or seats[i][PLACE] == seats[j][PLACE] and 0.5 or 0
        local change = K / (#seats - 1) * (score - 1 / (1 + 10 ^ ((before[second] - before[first]) / 400)))
        moved[first], moved[second] = moved[first] + change, moved[second] - change
      end
    end
  end
  return before, moved
end

-- Games that end while a version is benched began before it was, so they do not add to its time.
local function judge(version, forfeited)
  local past = hget_json(conduct, version)
  if past and past.benched_until > now_ms() then return end
  if not forfeited then
    if past then redis.call('HDEL', conduct, version) end
    return
  end
  past = past or {forfeits = 0, benchings = 0, benched_until = 0}
  past.forfeits = past.forfeits + 1
  if past.forfeits >= FORFEITS_TO_BENCH then
    past.benched_until = now_ms() + 1000 * math.min(FIRST_BENCH * 2 ^ past.benchings, LONGEST_BENCH)
    past.forfeits, past.benchings = 0, past.benchings + 1
  end
  redis.call('HSET', conduct, version, cjson.encode(past))
end

-- A house bot can have several seats, and has lost only if none of them won.
local function list_for_bots(number)
  local won = {}
  for _, seat in ipairs(seats) do
    local version = hget_json(versions, seat[VERSION])
    if version then won[version.bot] = won[version.bot] or (seat[PLACE] == 1 and seat[FORFEITED] == 0) end
  end
  local entry = struct.pack('>I4', tonumber(number))
  for bot, has_won in pairs(won) do
    redis.call('APPEND', games_prefix .. bot, entry)
    if not has_won then redis.call('APPEND', losses_prefix .. bot, entry) end
  end
end

local settled = redis.call('HGET', games, game)
if settled then return answer(string.match(settled, '%d+$')) end
local claim = hget_json(claims, game)
if not claim then return nil end

local before, moved = running_elo()
local after, changes = {}, {}
for i, seat in ipairs(seats) do
  after[i] = string.format('%.2f', before[seat[VERSION]] + moved[seat[VERSION]])
  changes[i] = string.format('%.2f', moved[seat[VERSION]])
end
local elo = '[[' .. table.concat(after, ',') .. '],[' .. table.concat(changes, ',') .. ']]'
local number = string.format('%d', redis.call('XLEN', log) + 1)

-- A full Redis refuses a script's first write and no later one, so nothing is left half done.
redis.call('XADD', log, number .. '-0',
  'game', game, 'at', math.floor(now_ms() / 1000), 'rounds', rounds, 'seats', seats_json, 'elo', elo)
redis.call('HSET', games, game, ladder .. ':' .. number)
redis.call('SET', record_key, record)
for version, change in pairs(moved) do
  redis.call('HSET', running, version, string.format('%.17g', before[version] + change))
end
for _, seat in ipairs(seats) do judge(seat[VERSION], seat[FORFEITED] == 1) end
list_for_bots(number)
if claim.slot then
  redis.call('SETBIT', played, claim.slot, 1)
  redis.call('HDEL', slots, claim.slot)
end
release_claim(claims, holders, game)
return answer(number)
