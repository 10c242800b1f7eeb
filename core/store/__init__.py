"""The database: tables, transactions and migrations."""

from sqlmodel import SQLModel

# Rows are never validated, and building a validator for each table would slow the start.
SQLModel.model_config["defer_build"] = True
