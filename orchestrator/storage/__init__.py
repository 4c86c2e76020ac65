"""The two databases: the schema, its migrations, transactions and notifications. Nothing here knows of runs."""
