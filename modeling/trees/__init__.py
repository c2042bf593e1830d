"""Cuts and ID3 trees. They are fitted, applied, printed and exported with NumPy alone."""

from plantroom.modeling.trees.rules import Branch, Condition, Rule
from plantroom.modeling.trees.tree import Tree

__all__ = ["Branch", "Condition", "Rule", "Tree"]
