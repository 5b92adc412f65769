"""All content, out to a file of JSON Lines and in again. docs/archive.md describes the format."""
