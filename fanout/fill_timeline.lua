-- Completes a rebuild, unless the timeline was voided or claimed by another since it was begun.
-- KEYS[1]: the timeline. ARGV: the header that it was begun with, and the floor and ids read from SQL.
local timeline = redis.call('GET', KEYS[1])
-- At this size it may have been trimmed, and under a claim a trim leaves no trace in the floor.
if timeline and string.sub(timeline, 1, 16) == ARGV[1] and #timeline < 4000 then
  redis.call('SET', KEYS[1], string.sub(timeline, 1, 8) .. ARGV[2] .. string.sub(timeline, 17), 'KEEPTTL')
end
