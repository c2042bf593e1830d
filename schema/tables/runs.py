"""Runs and their models."""
