"""scikit-learn estimators. Nothing here knows of SQL."""
