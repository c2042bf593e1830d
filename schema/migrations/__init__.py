"""Alembic's scripts. MySQL commits at each DDL statement, so each must be safe to repeat."""
