"""Verdicts, predictions and sensor health."""
