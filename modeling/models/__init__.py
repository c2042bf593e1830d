"""Fitted models as plain data. They predict without scikit-learn or pandas."""
