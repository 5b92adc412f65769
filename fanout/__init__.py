"""Work from the log outward: the relay into Redis, cached timelines, counts, the bell, search indexing and
webhooks. Also view pings and the delivery probe."""
