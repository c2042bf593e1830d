"""A fitted tree as plain data: it predicts, prints and exports without scikit-learn."""

from plantroom.modeling.trees.rules import Branch, Condition, Rule
from plantroom.modeling.trees.tree import Tree

__all__ = ["Branch", "Condition", "Rule", "Tree"]
