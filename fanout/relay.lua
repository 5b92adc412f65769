-- Sends part of a batch down one lane, and returns the position that the lane is then complete through.
-- KEYS[1]: the lane's state. ARGV[1]: a Call of shipment.py, in msgpack.
local state = KEYS[1]
local prefix, after, parts, counter, earlier_calls, through, voids, generation = unpack(cmsgpack.unpack(ARGV[1]))

-- A stale holder, or one whose work Redis has lost, changes nothing and learns where the lane stands.
local standing = redis.call('HGET', state, 'through')
if standing ~= after then return standing end

-- A timeline is a generation, a floor and then ids, eight bytes each: see timelines.py.
local HEADER, CLAIM = 16, '\255\255\255\255'
-- A trim costs as much as thirty appends, so it leaves room for many: a string of KEPT bytes (510 ids) is
-- given an allocation of 5 KiB. Redis doubles one that outgrows its allocation, and a trim undoes that.
local KEPT, ROOM = 4096, 5112
local call = redis.call

local function trim(key, size)
  local head = call('GETRANGE', key, 0, size - KEPT + HEADER - 1)
  local rest, expiry = call('GETRANGE', key, HEADER - KEPT, -1), call('PEXPIRETIME', key)
  call('DEL', key)
  -- A rebuild that is this slow, or was abandoned, has no floor to raise.
  if string.sub(head, 9, 12) == CLAIM then return end

  -- The floor rises to the highest id dropped. Lua has no 64-bit integers, but the same bits read as
  -- doubles are in the same order.
  local count = #head / 8 - 1
  local floor = math.max(unpack({struct.unpack('>' .. string.rep('d', count), head, 9)}, 1, count))
  -- SET would give the spare room back.
  call('SETRANGE', key, HEADER, rest)
  call('SETRANGE', key, 0, string.sub(head, 1, 8) .. struct.pack('>d', floor))
  if expiry > 0 then call('PEXPIREAT', key, expiry) end
end

for _, part in ipairs(parts) do
  local payload, ids, names = part[1], part[2], part[3]
  local added = #ids
  if added > 0 then
    for at = 1, #names do
      -- One call serves the usual case; a timeline that did not exist is taken away again.
      local size = call('APPEND', names[at], ids)
      if size == added then
        call('DEL', names[at])
      elseif size > ROOM or (size >= KEPT and size - added < KEPT) then
        trim(names[at], size)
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
if generation then redis.call('HSET', state, 'generation', generation) end
if through ~= after then redis.call('HSET', state, 'through', through) end
redis.call('SPUBLISH', prefix .. 'marks', after .. ' ' .. through)
return through
