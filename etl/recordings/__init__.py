"""Files that are a sequence of rows, known by their content: recordings and tables."""
