"""Explains the backward pass: step by step in numbers, or as one formula."""
