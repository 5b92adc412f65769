"""A caller: who it is, and its connection."""
