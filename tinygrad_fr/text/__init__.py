"""What is written for people: languages, numbers, markup, tables and LaTeX."""
