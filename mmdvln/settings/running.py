"""Check the config of a run that one of MMPose's own scripts or functions has started.

Those know nothing of our settings, and no config should need a further line to be safe. So the
components ask for the check, and read the config from where MMEngine shares it: the message hub.
"""

from __future__ import annotations

from typing import Any

from mmengine.config import Config
from mmengine.logging import MessageHub

from mmdvln.settings.checks import check_config, refuse, unapplied_settings
from mmdvln.settings.tree import parse_saved_config, uses_ours

_checked: str | None = None


def check_run() -> None:
    """Check the current runner's config, once. Outside a run this does nothing."""
    global _checked
    text = MessageHub.get_current_instance().get_info("cfg")
    if not text or text is _checked:  # Each run shares a string of its own, even if it is equal.
        return
    _checked = text
    check_config(Config(parse_saved_config(text)))


def check_for_inference(config: Config) -> None:
    """Refuse a config whose settings for the model or the test pipeline did not take effect."""
    if uses_ours(config):
        refuse(config, unapplied_settings(config, ("model", "test_dataloader")))


class ChecksItsRun:
    """For a head or an estimator: every run begins by giving it its weights, new or loaded."""

    def init_weights(self) -> None:
        check_run()
        super().init_weights()  # type: ignore[misc]

    def _load_from_state_dict(self, *args: Any) -> None:
        check_run()
        super()._load_from_state_dict(*args)  # type: ignore[misc]
