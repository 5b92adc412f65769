-- Sends part of a batch down one lane, and returns the position that the lane is then complete through.
-- KEYS[1]: the lane's state. ARGV[1]: a Call of relay.py, in msgpack.
local state = KEYS[1]
local prefix, after, parts, counter, earlier_calls, through, voids = unpack(cmsgpack.unpack(ARGV[1]))

-- A stale holder, or one whose work Redis has lost, changes nothing and learns where the lane stands.
local standing = redis.call('HGET', state, 'through')
if standing ~= after then return standing end

-- A timeline is a generation, a floor and then ids, eight bytes each: see timelines.py.
local HEADER, KEPT = 16, 500 * 8
-- Trimming just under 4 KiB keeps the string in its allocation. Past that, Redis would double it.
local TRIM_AT = 4080

local function trim(key)
  local timeline = redis.call('GET', key)
  local start = #timeline - KEPT + 1
  -- The floor rises to the highest id dropped. Lua's numbers hold 53 bits, so ids go in halves.
  local high, low = struct.unpack('>I4I4', timeline, 9)
  for at = HEADER + 1, start - 1, 8 do
    local h, l = struct.unpack('>I4I4', timeline, at)
    if h > high or (h == high and l > low) then high, low = h, l end
  end
  local header = string.sub(timeline, 1, 8) .. struct.pack('>I4I4', high, low)
  redis.call('SET', key, header .. string.sub(timeline, start), 'KEEPTTL')
end

for _, part in ipairs(parts) do
  local payload, ids, names = part[1], part[2], part[3]
  if #ids > 0 then
    for _, name in ipairs(names) do
      -- One call serves the usual case; a timeline that did not exist is taken away again.
      local size = redis.call('APPEND', name, ids)
      if size == #ids then
        redis.call('DEL', name)
      elseif size > TRIM_AT then
        trim(name)
      end
    end
  end
  -- Most followers are offline, and asking once is cheaper than publishing to each.
  local listeners = redis.call('PUBSUB', 'SHARDNUMSUB', unpack(names))
  for at = 2, #listeners, 2 do
    if listeners[at] > 0 then redis.call('SPUBLISH', listeners[at - 1], payload) end
  end
end

-- The calls of a batch are counted here, so that one lost in a failover is noticed before the mark.
if not through then
  redis.call('HSET', counter, earlier_calls, 1)
  redis.call('EXPIRE', counter, 600)
  return after
end
if earlier_calls > 0 then
  local counted = redis.call('HLEN', counter)
  redis.call('DEL', counter)
  if counted ~= earlier_calls then return after end
end

-- In one step with the mark, so that no older post can be appended to a timeline rebuilt in between.
for _, name in ipairs(voids) do redis.call('DEL', name) end
if through ~= after then redis.call('HSET', state, 'through', through) end
redis.call('SPUBLISH', prefix .. 'marks', after .. ' ' .. through)
return through
