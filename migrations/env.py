"""Runs migrations on the current app's store."""

from alembic import context

from phpclaw_admin.store import models
from phpclaw_admin.store.database import db, schema_transaction

with schema_transaction(db.engine) as connection:
    is_sqlite = connection.dialect.name == "sqlite"
    context.configure(connection, target_metadata=models.Model.metadata, render_as_batch=is_sqlite)
    with context.begin_transaction():
        context.run_migrations()
