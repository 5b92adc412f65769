-- Starts a lane afresh at a position. The new generation voids all its timelines.
-- KEYS[1]: the lane's state. ARGV: where the caller saw it stand, the new position, the new generation.
if (redis.call('HGET', KEYS[1], 'through') or '') == ARGV[1] then
  redis.call('HSET', KEYS[1], 'through', ARGV[2], 'generation', ARGV[3])
end
return redis.call('HGET', KEYS[1], 'through')
