"""ReliefF and mRMR on finite arrays. A target of floats is a number, and of integers a class."""
