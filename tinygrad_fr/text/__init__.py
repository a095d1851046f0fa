"""What is written for people: languages, numbers, markup and tables."""
