"""Losses, objectives and priors, and the one loop that trains them all."""
