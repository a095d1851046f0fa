"""One reading of a graph, which checks, pictures and explanations share."""
