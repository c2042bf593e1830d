"""Runs and their models in the database."""
