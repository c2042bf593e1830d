"""The HTML report, and pictures of single runs from the same drawing code."""

from plantroom.schema.exports import lazy_exports

__getattr__, __all__ = lazy_exports(__name__, {"page": ["write_report"], "plots": ["save_plot"]})
