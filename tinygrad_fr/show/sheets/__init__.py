"""The backward pass step by step: as text, LaTeX or a page."""
