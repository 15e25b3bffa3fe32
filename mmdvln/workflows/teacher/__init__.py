"""Label photos with an outside model, which runs in an environment of its own."""
