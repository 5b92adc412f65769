"""The rules, over SQL. A write changes rows and logs an event; nothing here sends."""
