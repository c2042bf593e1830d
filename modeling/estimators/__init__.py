"""scikit-learn's interface to the arithmetic in kernels, selection and trees.

Only this package imports scikit-learn, which takes longer than most fits. No command needs it.
"""
