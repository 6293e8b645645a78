"""A run from its settings to its folder. Start at `train.py`, and then `stages.py`."""
