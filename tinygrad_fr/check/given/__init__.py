"""What the user hands in: arguments, gradients, and which gradient is whose."""
