"""Sensor files in, answers out, with the database at the centre."""
