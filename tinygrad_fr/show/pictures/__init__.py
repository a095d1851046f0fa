"""Graphs and networks, drawn with Graphviz."""
