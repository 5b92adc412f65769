-- Completes a rebuild, unless the timeline was voided, or completed by another, since it was begun.
-- KEYS[1]: the timeline. ARGV: the header that it was begun with, and the floor and ids read from SQL.
local timeline = redis.call('GET', KEYS[1])
if timeline and string.sub(timeline, 1, 16) == ARGV[1] then
  redis.call('SET', KEYS[1], string.sub(timeline, 1, 8) .. ARGV[2] .. string.sub(timeline, 17), 'KEEPTTL')
end
