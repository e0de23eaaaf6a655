-- Every write: check the state, and then run one step of a change.
--
-- ARGV[1] holds the conditions, ARGV[2] the digests of the posts that the change counts, and
-- ARGV[3] the step. Counts that take several steps come with no step, and with entries for the
-- journal from ARGV[4] on. Each entry is then run by a call of its own, which gives its step and,
-- in ARGV[4], the entry. No other change begins until the journal is empty.
--
-- The state counts each client's writes, and the answer is that count. The client sends it back
-- with its next change, which is refused if a failover has lost the earlier write.
local REFUSED, JOURNAL_IS_BUSY = 0, -1
local journal, total, seen = KEYS[2], KEYS[3], KEYS[4]
local change = cjson.decode(ARGV[1])

if change.from_journal then
  if redis.call('LINDEX', journal, 0) ~= ARGV[4] then return REFUSED end
else
  for name, expected in pairs(change.expect) do
    if (redis.call('HGET', state, name) or '0') ~= expected then return REFUSED end
  end
  local writes = tonumber(redis.call('HGET', state, change.writer) or 0)
  if next(change.expect) and writes < change.writes then return REFUSED end
  if not change.starts_afresh and redis.call('EXISTS', journal) == 1 then return JOURNAL_IS_BUSY end
  if change.needs_total and redis.call('EXISTS', total) == 0 then
    if redis.call('HEXISTS', state, FIELD.STARTED .. ':') == 1 then return REFUSED end
  end
end
local posts = ARGV[2] ~= '' and look_up(seen, ARGV[2], change.capacity)
if posts and next(posts.held) then return REFUSED end

-- A script is not rolled back, so whatever can be checked is checked before the first write.
local step = ARGV[3] ~= '' and cjson.decode(ARGV[3])
for place, kind in ipairs(step and step.kinds or {}) do
  local key = step.keys[place]
  local actual = redis.call('TYPE', key)['ok']
  if actual ~= 'none' and kind ~= 'any' and actual ~= kind and not change.from_journal then
    return redis.error_reply('WRONGTYPE ' .. key .. ' is a ' .. actual .. ', not a ' .. kind)
  end
  exists[key] = actual ~= 'none'
end

-- A full Redis refuses a script only at its first write, and only if that write can use memory.
-- So this write decides whether the change is refused or runs to its end.
if change.grows then redis.call('HSET', state, FIELD.FORMAT, change.format)
else redis.call('HDEL', state, '') end

if posts then remember_posts(posts, change.posts_at, change.window) end
if not step then
  for place = 4, #ARGV do redis.call('RPUSH', journal, ARGV[place]) end
  return redis.call('HINCRBY', state, change.writer, 1)
end

local function run(operation)
  for place = 3, 2 + operation[2] do operation[place] = step.keys[operation[place]] end
  operations[operation[1]](unpack(operation, 3))
end

for _, operation in ipairs(step.operations) do
  if not change.counted_at then run(operation)
  -- A journal of release 0.2 may also hold work on its stored tweets. That is skipped.
  elseif operations[operation[1]] and operation[4] ~= 'HDEL' then
    -- Counts must not be added twice, so their step always ends. A failure is stored as a loss.
    if not pcall(run, operation) then
      note_loss('write', 'Redis failed to write some of them', change.counted_at)
    end
  end
end
if change.from_journal then return redis.call('LPOP', journal) and 1 end
return redis.call('HINCRBY', state, change.writer, 1)
