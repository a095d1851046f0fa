"""NumPy's functions on tensors: the two protocols that reach them, and what they run."""
