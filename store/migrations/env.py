"""Alembic runs this file to apply the steps, on the connection that `migrate` hands it."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
