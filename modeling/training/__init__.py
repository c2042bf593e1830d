"""From a split to a fitted model, a study or a learning curve."""
