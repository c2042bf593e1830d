"""Kernels, and the solvers and fitted machines that rest on them."""
