"""A graph as a learner sees it: a few named boxes, and the arrows between them."""
