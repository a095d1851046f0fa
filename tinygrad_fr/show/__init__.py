"""Shows a graph: as boxes and arrows, as a table of steps, as neurons, and in plots."""
