"""Timestamped logs, which overlap and fill each other's rows."""
