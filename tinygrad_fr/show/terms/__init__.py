"""Formulas, found by running the ops' own rules on terms and on SymPy's symbols."""
