"""Uploaded images: making them safe, and keeping their files. content/uploads.py says which there are."""
