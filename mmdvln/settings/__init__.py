"""A config's named settings, and the checks that refuse one which cannot work."""
