"""Redis carries events and caches timelines. It holds nothing that the database cannot give again."""
