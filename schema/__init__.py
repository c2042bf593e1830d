"""Tables, views, the split parameter, migrations and engines."""
