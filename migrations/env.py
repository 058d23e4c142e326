"""Runs migrations on the engine that was passed in or, for `flask db`, on the current app's."""

from alembic import context

from phpclaw_admin.store import models
from phpclaw_admin.store.database import db, schema_transaction

with schema_transaction(context.config.attributes.get("engine") or db.engine) as connection:
    is_sqlite = connection.dialect.name == "sqlite"
    context.configure(connection, target_metadata=models.Model.metadata, render_as_batch=is_sqlite)
    with context.begin_transaction():
        context.run_migrations()
