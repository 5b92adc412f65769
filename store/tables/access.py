"""Revocations and suspensions."""
