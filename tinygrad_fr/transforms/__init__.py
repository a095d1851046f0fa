"""From a function, or from a graph already built, to its derivatives."""
