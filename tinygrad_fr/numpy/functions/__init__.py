"""NumPy's and SciPy's functions, written with ops. Each family registers its own."""
