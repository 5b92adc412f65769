-- Returns where the lane stands and the timeline. One that is missing or void is begun anew, empty and
-- with the caller's claim as its floor, so that the relay appends to it while the caller reads SQL.
-- KEYS: the lane's state, the timeline. ARGV: seconds to keep it, the claim.
-- Whoever finds a claim may complete it, so neither a crowd of readers nor a dead one holds a rebuild up.
local through, generation = unpack(redis.call('HMGET', KEYS[1], 'through', 'generation'))
if not through then return false end

local timeline = redis.call('GETEX', KEYS[2], 'EX', ARGV[1])
if not timeline or string.sub(timeline, 1, 8) ~= generation then
  timeline = generation .. ARGV[2]
  redis.call('SET', KEYS[2], timeline, 'EX', ARGV[1])
end
return {through, timeline}
