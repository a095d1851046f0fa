"""The search for the mistake that gives the user's numbers, and the words for it."""
