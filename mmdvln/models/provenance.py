"""A model's terms and training faces, which travel in its checkpoints and pass to its heirs."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from typing import Any

from mmdvln.runtime.fingerprints import pack, unpack
from mmdvln.runtime.metadata import ALSO
from mmdvln.runtime.model import SHIPPED, Model
from mmdvln.settings.tree import nodes, parse_saved_config

PROVENANCE_KEY = "mmdvln_provenance"
UNSTATED = "unstated"

_RESEARCH_ONLY = re.compile(r"research[- ]only|non-?commercial|not for commercial", re.IGNORECASE)


@dataclass(frozen=True)
class Provenance:
    """What is known of where some weights came from.

    Attributes:
        licence: The ``model_card.licence`` of the run that trained them.
        inherited: The terms of the weights that it started from, and of its teachers.
        trained_on: The fingerprints of its training faces, and of those weights'.
    """

    licence: str = UNSTATED
    inherited: tuple[str, ...] = ()
    trained_on: str = field(default="", repr=False)

    @property
    def terms(self) -> str:
        """All the terms in one text, with any that forbid commercial use first."""
        stated = dict.fromkeys(one for one in (self.licence, *self.inherited) if one != UNSTATED)
        terms = sorted(stated, key=is_research_only, reverse=True)
        if terms and UNSTATED in self.inherited and not is_research_only(terms[0]):
            terms.insert(0, "Derived from weights whose terms are unknown")
        return ALSO.join(terms) or UNSTATED

    def derived_from(self, parent: Provenance) -> Provenance:
        """These weights, if they also owe something to others."""
        inherited = (*self.inherited, parent.licence, *parent.inherited)
        derived = replace(self, inherited=tuple(dict.fromkeys(inherited)))
        return derived.having_seen(unpack(parent.trained_on))

    def having_seen(self, fingerprints: set[bytes]) -> Provenance:
        """These weights, after training on more faces."""
        return replace(self, trained_on=pack(unpack(self.trained_on) | fingerprints))

    def relicensed(self, licence: str) -> Provenance:
        """Under the owner's word, which settles unknown terms and lifts nobody else's."""
        kept = [one for one in self.inherited if one != UNSTATED]
        kept += [self.licence] if is_research_only(self.licence) else []
        return replace(self, licence=licence, inherited=tuple(kept))

    def to_json(self) -> str:
        """The text to store under ``PROVENANCE_KEY``."""
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: Any) -> Provenance:
        """Read ``to_json``'s text. The caller names the file in any ``ValueError``."""
        try:
            values = json.loads(text)
            licence, inherited = values["licence"], values["inherited"]
            texts = [licence, *inherited]
            if not isinstance(inherited, list) or not all(isinstance(one, str) for one in texts):
                raise TypeError("terms are text")
            faces = unpack(values.get("trained_on", ""))
        except (KeyError, TypeError, ValueError, RecursionError) as error:
            raise ValueError(f"its record of its terms is damaged ({error!r:.100})") from error
        return cls(licence, tuple(inherited), pack(faces))


def is_research_only(licence: str) -> bool:
    """Whether some terms forbid commercial use."""
    return bool(_RESEARCH_ONLY.search(licence))


def stated_licence(config: Any) -> str:
    """A config's ``model_card.licence``."""
    card = config.get("model_card")
    return str(card.get("licence") or UNSTATED) if isinstance(card, Mapping) else UNSTATED


@cache
def shipped_provenance(name: str) -> Provenance:
    """Shipped weights are under the terms of the shipped model that was exported from them."""
    return Provenance(Model(name).info.licence)


def provenance_of(checkpoint: Mapping[str, Any]) -> Provenance:
    """A checkpoint's own record, or failing that, what the config saved inside it tells."""
    meta = checkpoint.get("meta", {})
    if PROVENANCE_KEY in meta:
        return Provenance.from_json(meta[PROVENANCE_KEY])
    config = parse_saved_config(meta.get("cfg"))
    found = Provenance(stated_licence(config))
    # A file that it names may have been replaced since, so only shipped weights can be told.
    for source in filter(None, [config.get("load_from"), *arbiters_da_nets(config)]):
        found = found.derived_from(_if_shipped(source) or Provenance())
    for shipped in filter(None, map(_if_shipped, pretrained_sources(config))):
        found = found.derived_from(shipped)
    return found


def arbiters_da_nets(config: Any) -> list[str]:
    """The checkpoints or work folders that a config's arbiter takes its DA-Net from."""
    arbiters = nodes(config.get("model"), "FlipArbiter")
    return [arbiter["da_net"] for arbiter in arbiters if arbiter.get("da_net")]


def pretrained_sources(config: Any) -> list[str]:
    """The checkpoints that the ``init_cfg`` of any part of a config's model names."""
    return [str(node.get("checkpoint")) for node in nodes(config.get("model"), "Pretrained")]


def _if_shipped(source: Any) -> Provenance | None:
    name = next((name for name in SHIPPED if source == f"mmdvln://{name}"), None)
    return shipped_provenance(name) if name else None
