"""For faces in a markup of the user's own: adapt a model, describe the markup, relabel, score."""
