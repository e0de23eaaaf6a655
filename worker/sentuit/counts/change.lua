-- Every write to the counts: check the state, then apply all of a change, or none of it.
-- KEYS[1] is the state; the change names other keys by their place in KEYS. See store.py.
local change = cjson.decode(ARGV[1])
local state = KEYS[1]

for field, expected in pairs(change.expect) do
  if (redis.call('HGET', state, field) or '0') ~= expected then return 0 end
end

-- A script is not rolled back, so whatever could fail must fail before the first write.
local exists = {}
for place, kind in ipairs(change.kinds) do
  local found = redis.call('TYPE', KEYS[place])['ok']
  if found ~= 'none' and kind ~= 'any' and found ~= kind then
    return redis.error_reply('WRONGTYPE ' .. KEYS[place] .. ' is a ' .. found .. ', not a ' .. kind)
  end
  exists[place] = found ~= 'none'
end
if change.total and not exists[change.total] and redis.call('HEXISTS', state, 'started:') == 1 then
  return 0
end
-- Out of memory, Redis refuses a script's first write if that may grow, and none after it.
if change.grows then redis.call('HSET', state, 'format', change.format)
else redis.call('HDEL', state, '') end

local function add(place, fields, was_written)
  -- Written before and absent now: it expired or was evicted, so what follows is not all of it.
  if was_written and not exists[place] then redis.call('HSET', KEYS[place], 'partial', 1) end
  for field, amount in pairs(fields) do redis.call('HINCRBY', KEYS[place], field, amount) end
end

-- Buckets older than their retention are made only up to an allowance, which bounds memory.
local function allowed(bucket)
  if not bucket.allowance then return true end
  local used = redis.call('INCR', KEYS[bucket.allowance])
  if used == 1 then redis.call('EXPIRE', KEYS[bucket.allowance], bucket.ttl) end
  return used <= change.allowance
end

local function add_to_bucket(bucket, was_written, may_make)
  if not (exists[bucket.key] or (may_make and allowed(bucket))) then return false end
  add(bucket.key, bucket.fields, was_written)
  redis.call('EXPIRE', KEYS[bucket.key], bucket.ttl)
  return true
end

local function mark(bits, bit) return redis.call('SETBIT', KEYS[bits], bit, 1) == 1 end

-- Where the marks themselves are gone, anything may have been written.
local function restore(bits, was_written, size)
  if was_written and not exists[bits] then
    redis.call('SET', KEYS[bits], string.rep('\255', math.ceil(size / 8)))
  end
end

local function add_to_day(day, written_days)
  local was_written = mark(written_days, day.bit)
  local kept = add_to_bucket(day, was_written, true) or exists[day.written]
  if kept then restore(day.written, was_written, 1440 + 24) end
  for _, bucket in ipairs(day.within) do
    add_to_bucket(bucket, kept and mark(day.written, bucket.bit), kept)
  end
  if kept then redis.call('EXPIRE', KEYS[day.written], day.ttl) end
end

local function add_examples(examples)
  local key = KEYS[examples.key]
  for _, example in ipairs(examples.items) do redis.call('ZADD', key, example[1], example[2]) end
  redis.call('ZREMRANGEBYSCORE', key, '-inf', examples.oldest)
  redis.call('ZREMRANGEBYRANK', key, 0, -examples.most - 1)
  redis.call('EXPIRE', key, examples.ttl)
end

for _, scope in ipairs(change.scopes) do
  local started = redis.call('HSETNX', state, 'started:' .. scope.name, 1) == 0
  add(scope.total, scope.fields, started)
  restore(scope.written, started, change.today + 2)
  redis.call('APPEND', KEYS[scope.written], '')
  for _, day in ipairs(scope.days) do add_to_day(day, scope.written) end
  if scope.examples then add_examples(scope.examples) end
end

-- A new term is counted from wherever the cursors stand at this very moment.
if #change.note_cursors > 0 then
  local cursors = {}
  for partition = 0, tonumber(redis.call('HGET', state, 'partitions')) - 1 do
    cursors[partition + 1] = redis.call('HGET', state, 'cursor:' .. partition) or '0'
  end
  for _, field in ipairs(change.note_cursors) do
    redis.call('HSET', state, field, table.concat(cursors, ','))
  end
end

for _, place in ipairs(change.unlink) do redis.call('UNLINK', KEYS[place]) end
for _, field in ipairs(change.drop) do redis.call('HDEL', state, field) end
for field, value in pairs(change.set) do redis.call('HSET', state, field, value) end
for field, amount in pairs(change.increase) do redis.call('HINCRBY', state, field, amount) end
return 1
