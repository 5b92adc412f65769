"""Work from the log outward: the relay into Redis, cached timelines, and the delivery probe."""
