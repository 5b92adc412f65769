"""Assembling and running a node."""
