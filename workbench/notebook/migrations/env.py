"""Alembic's environment. `workbench.notebook.migrate` hands it a connection that is in a transaction."""

from alembic import context

from workbench.notebook.migrate import is_modelled
from workbench.notebook.models import Base

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Base.metadata,
    include_name=is_modelled,
    render_as_batch=True,
    transactional_ddl=True,
)
with context.begin_transaction():
    context.run_migrations()
