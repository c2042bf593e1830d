"""Files to checked batches to the database."""
