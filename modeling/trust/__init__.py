"""What is needed to tell when a model's answer deserves belief."""

from plantroom.modeling.trust.fitting import fit_trust

__all__ = ["fit_trust"]
