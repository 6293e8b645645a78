"""Losses, objectives and batches, and the one loop that trains priors and posteriors."""
