"""The project file: its tables, migrations, transactions and stored bytes."""
