"""`serve`, on data of its own, with sample people who keep it busy."""
