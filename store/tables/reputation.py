"""Reputation, and what was found of vote rings."""
