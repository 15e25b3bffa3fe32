"""How labelled sets differ, and which of their labels look wrong."""

from __future__ import annotations

from collections.abc import Sequence

from mmdvln.labels.sets import LabelledSet
from mmdvln.workflows.adapt.probe import Probe
from mmdvln.workflows.audit.findings import Finding
from mmdvln.workflows.audit.leaks import find_leaks
from mmdvln.workflows.audit.origin import find_shifts
from mmdvln.workflows.audit.survey import Survey, survey_set

__all__ = ["Finding", "Survey", "inspect_sets"]


def inspect_sets(sets: Sequence[LabelledSet], probe: Probe) -> tuple[list[Survey], list[Finding]]:
    """Each set's measurements, and all the suspect labels, worst first."""
    surveys = [survey_set(labelled, probe) for labelled in sets]
    findings = [one for survey in surveys for one in (*survey.findings, *find_shifts(survey))]
    return surveys, sorted([*findings, *find_leaks(surveys)], key=lambda one: -one.severity)
