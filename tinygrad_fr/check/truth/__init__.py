"""What a right gradient may be: rounding, kinks, and finite differences as a witness."""
