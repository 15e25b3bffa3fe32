"""From an image to its faces: one scan over a pyramid, one fit of each candidate, one score."""
