-- Reads keys as of one moment. MULTI would do too, but a Redis that is full refuses it.
local answers = {}
for place, key in ipairs(KEYS) do
  answers[place] = ARGV[place] == 'GET' and redis.call('GET', key)
    or ARGV[place] == 'HGETALL' and redis.call('HGETALL', key)
end
return answers
