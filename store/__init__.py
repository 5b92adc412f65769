"""Where bytes live: the database, its group commit and the event log."""
