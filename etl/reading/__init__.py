"""From the bytes of a file to checked batches. Start at ``sources.open_source``."""
