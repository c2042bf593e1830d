"""Split views to estimators to stored runs."""
