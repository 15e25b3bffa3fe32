"""Counting one person's blinks, against that person's own open eyes."""

from __future__ import annotations

from collections import deque
from statistics import median

from mmdvln.runtime.openings import Eyes

# Shares of the recent opening: a closure begins under the first, and ends over the second.
_FALLEN, _RISEN = 0.7, 0.8
_SHUT = 0.45  # One that stays above this may be a smile or a glance down, unless it is quick.
_QUICK, _LONGEST = 0.25, 1.0  # Seconds: a partial blink, and any blink.
_RECENT = 1.0  # Seconds over which the opening is remembered, so that it follows a smile.
_LEAST_FALL = 0.08  # In opening. The narrow eyes of a small face waver by nearly this much.
_WINK = 0.85  # If one eye keeps this share of its opening, it was a wink.
_CLOSED_SHARE = 0.5  # Of the person's usual opening.
_NARROWEST = 0.16  # Eyes that have only been seen narrower than this may have been shut all along.
_USUAL_SECONDS = 2.0, 60.0  # How soon the usual opening follows a wider eye, and a narrower one.


class Blinks:
    """Takes a face's eyes frame by frame.

    Attributes:
        count: The blinks that have ended.
        closed: Whether both eyes are closed now.
    """

    def __init__(self) -> None:
        self.count, self.closed = 0, False
        self._recent: deque[tuple[float, Eyes]] = deque()
        self._closure: list[tuple[float, Eyes]] = []
        self._usual, self._time = 0.0, 0.0
        self._peak = 0.0  # Since the last closure, so that a slow reopening is not one more.

    def add(self, eyes: Eyes, time: float) -> None:
        """The next frame's eyes, at a time in seconds."""
        opening, step, self._time = eyes.mean, time - self._time, time
        if not self._recent:
            self._usual = opening
        rate = min(step / _USUAL_SECONDS[int(opening < self._usual)], 1.0)
        self.closed = eyes.closed(_CLOSED_SHARE * max(self._usual, _NARROWEST))
        if self._recent and not self.closed:
            self._usual += rate * (opening - self._usual)

        level = median([seen.mean for _, seen in self._recent]) if self._recent else 0.0
        if self._closure:
            deepest = min((seen for _, seen in self._closure), key=lambda seen: seen.mean)
            lasted = time - self._closure[0][0]
            # Eyes that open into a smile do not come all the way back.
            if opening > min(_RISEN * level, deepest.mean + (1 - _FALLEN) * level):
                self.count += self._is_blink(deepest, lasted, level)
                self._closure, self._peak = [], 0.0
            elif lasted > _LONGEST:  # This is how the eyes are now.
                self._recent, self._closure = deque(self._closure), []
            else:
                self._closure.append((time, eyes))
        elif opening < min(_FALLEN * level, _RISEN * self._peak):
            self._closure.append((time, eyes))
        if not self._closure:
            self._peak = max(self._peak, opening)
            self._recent.append((time, eyes))
            while len(self._recent) > 3 and self._recent[0][0] < time - _RECENT:
                self._recent.popleft()

    def _is_blink(self, deepest: Eyes, lasted: float, level: float) -> bool:
        both = deepest.widest < _WINK * median(seen.widest for _, seen in self._recent)
        limit = _LONGEST if deepest.mean < _SHUT * level else _QUICK
        return both and lasted <= limit and level - deepest.mean > _LEAST_FALL
