"""The verdicts, as an object, a table and a heat map."""
