"""Alembic's environment. `migrate` hands it a connection that is in a transaction."""

from alembic import context

from workbench.notebook.store.migrate import is_modelled
from workbench.notebook.store.models import Base

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Base.metadata,
    include_name=is_modelled,
    render_as_batch=True,
    transactional_ddl=True,
)
with context.begin_transaction():
    context.run_migrations()
