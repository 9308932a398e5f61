"""The model with two noises: a random force that drives each mode, and the noise of measurement."""
