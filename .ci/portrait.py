"""Check what `mmdvln predict` wrote for Matplotlib's portrait, and for a clip in which it moves.

Usage: portrait.py RESULTS.jsonl
"""

import json
import sys
from pathlib import Path

import numpy as np

EYES = np.array([(223, 192), (304, 188)])  # in the portrait, to within a few pixels
STEP = 3  # pixels a frame, by which .ci/wheel's clip moves

records = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
assert records, "there are no results"
worst = 0.0
for record in records:
    (face,) = record["faces"]
    eyes = np.array(face["points"])[36:48].reshape(2, 6, 2).mean(axis=1)
    eyes[:, 0] += STEP * (record.get("frame") or 0)
    worst = max(worst, np.linalg.norm(eyes - EYES, axis=1).max())
assert worst < 10, f"the eyes are up to {worst:.0f} px off"
print(f"{sys.argv[1]}: the eyes are within {worst:.1f} px in {len(records)} image(s)")
