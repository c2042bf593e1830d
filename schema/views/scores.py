"""Views of scores."""

from plantroom.schema.engines import Dialect


def views(dialect: Dialect) -> dict[str, str]:
    """Return each view's SELECT by its name."""
    return {}
