"""A forked process has its parent's thread pools without their threads, and would wait for ever."""

from __future__ import annotations

import ctypes
import os
from typing import Protocol
from weakref import WeakSet


class Threaded(Protocol):
    def after_fork(self) -> None:
        """Let go of whatever has threads or locks, so that its next use makes it anew."""


_watched: WeakSet[Threaded] = WeakSet()


def watch(owner: Threaded) -> None:
    """Have ``owner.after_fork`` called in each forked child, for as long as it lives."""
    _watched.add(owner)


def abandon(owner: object) -> None:
    """Keep an object from ever being destroyed, which would join threads that are not there."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(owner))


def _in_child() -> None:
    for owner in list(_watched):
        owner.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_in_child)
