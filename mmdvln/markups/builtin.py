"""The markups of the public datasets.

On an upright frontal face, the subject's right eye is on the image's left.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from types import MappingProxyType

from mmdvln.markups.markup import Indices, Markup, SidePoints
from mmdvln.markups.mesh import mesh478


def _run(first: int, last: int) -> Indices:
    """Count from ``first`` to ``last``, both included, in either direction."""
    step = 1 if last >= first else -1
    return tuple(range(first, last + step, step))


def _loop(first: int, last: int) -> Indices:
    return (*_run(first, last), first)


def _flip(num_points: int, *twins: tuple[int, int, int, int]) -> Indices:
    """Build a flip map in which each ``(a, b, c, d)`` swaps the run a..b with the run c..d."""
    flip = list(range(num_points))
    for a, b, c, d in twins:
        for one, other in zip(_run(a, b), _run(c, d), strict=True):
            flip[one], flip[other] = other, one
    return tuple(flip)


def _reverse(first: int, last: int) -> tuple[int, int, int, int]:
    return first, last, last, first


def _symmetric(
    name: str,
    flip: Indices,
    parts: Mapping[str, Indices],
    *,
    lines: tuple[Indices, ...],
    eye_corners: tuple[int, int],
    nose_tip: Indices,
    mouth_corners: tuple[int, int],
    inner: Indices,
) -> Markup:
    """Fill in what follows from the parts of a full-face markup."""
    eyes = parts["right_eye"], parts["left_eye"]
    return Markup(
        name,
        len(flip),
        flip,
        parts=parts,
        lines=lines,
        pupils=eyes,
        eye_corners=eye_corners,
        inner=inner,
        five=(*eyes, nose_tip, mouth_corners[:1], mouth_corners[1:]),
        side_points=SidePoints(
            top=parts["right_brow"] + parts["left_brow"] + eyes[0] + eyes[1],
            bottom=parts["outer_lips"],
            front=parts["nose"],
            back=parts["jaw"],
        ),
    )


def _without(indices: Indices, *dropped: int) -> Indices:
    return tuple(index for index in indices if index not in dropped)


def _ibug68() -> Markup:
    reversed_runs = (0, 16), (17, 26), (31, 35), (48, 54), (55, 59), (60, 64), (65, 67)
    return _symmetric(
        "ibug68",
        _flip(68, *(_reverse(*run) for run in reversed_runs), (36, 39, 45, 42), (40, 41, 47, 46)),
        {
            "jaw": _run(0, 16),
            "right_brow": _run(17, 21),
            "left_brow": _run(22, 26),
            "nose": _run(27, 35),
            "right_eye": _run(36, 41),
            "left_eye": _run(42, 47),
            "outer_lips": _run(48, 59),
            "inner_lips": _run(60, 67),
        },
        lines=(
            *(_run(*run) for run in ((0, 16), (17, 21), (22, 26), (27, 30), (31, 35))),
            *(_loop(*run) for run in ((36, 41), (42, 47), (48, 59), (60, 67))),
        ),
        eye_corners=(36, 45),
        nose_tip=(30,),
        mouth_corners=(48, 54),
        inner=_without(_run(17, 67), 60, 64),
    )


def _merl68() -> Markup:
    # The same indices as ibug68, but the jaw of a turned face is placed by other rules.
    return replace(_ibug68(), name="merl68")


def _wflw98() -> Markup:
    reversed_runs = (0, 32), (55, 59), (76, 82), (83, 87), (88, 92), (93, 95), (96, 97)
    brows_and_eyes = (33, 37, 46, 42), (38, 41, 50, 47), (60, 64, 72, 68), (65, 67, 75, 73)
    loops = (33, 41), (42, 50), (60, 67), (68, 75), (76, 87), (88, 95)
    return _symmetric(
        "wflw98",
        _flip(98, *(_reverse(*run) for run in reversed_runs), *brows_and_eyes),
        {
            "jaw": _run(0, 32),
            "right_brow": _run(33, 41),
            "left_brow": _run(42, 50),
            "nose": _run(51, 59),
            "right_eye": _run(60, 67),
            "left_eye": _run(68, 75),
            "outer_lips": _run(76, 87),
            "inner_lips": _run(88, 95),
            "right_pupil": (96,),
            "left_pupil": (97,),
        },
        lines=(_run(0, 32), _run(51, 54), _run(55, 59), *(_loop(*run) for run in loops)),
        eye_corners=(60, 72),
        nose_tip=(54,),
        mouth_corners=(76, 82),
        inner=_without(_run(33, 97), 88, 92),
    )


def _lapa106() -> Markup:
    reversed_runs = (0, 32), (55, 65), (84, 90), (91, 95), (96, 100), (101, 103), (104, 105)
    brows = (33, 37, 46, 42), (38, 41, 50, 47)
    eyes = (66, 70, 79, 75), (71, 73, 82, 80), (74, 74, 83, 83)
    loops = (33, 41), (42, 50), (66, 73), (75, 82), (84, 95), (96, 103)
    return _symmetric(
        "lapa106",
        _flip(106, *(_reverse(*run) for run in reversed_runs), *brows, *eyes),
        {
            "jaw": _run(0, 32),
            "right_brow": _run(33, 41),
            "left_brow": _run(42, 50),
            "nose": _run(51, 65),
            "right_eye": _run(66, 73),
            "left_eye": _run(75, 82),
            "outer_lips": _run(84, 95),
            "inner_lips": _run(96, 103),
            "right_pupil": (74, 104),
            "left_pupil": (83, 105),
        },
        lines=(_run(0, 32), _run(51, 54), _run(55, 65), *(_loop(*run) for run in loops)),
        eye_corners=(66, 79),
        nose_tip=(54,),
        mouth_corners=(84, 90),
        inner=_without(_run(33, 105), 96, 100),
    )


def _scut86() -> Markup:
    reversed_runs = (1, 21), (58, 59), (60, 72), (73, 79), (80, 85)
    brows_and_eyes = (22, 26, 36, 32), (27, 31, 41, 37), (42, 46, 54, 50), (47, 49, 57, 55)
    loops = (0, 21), (22, 31), (32, 41), (42, 49), (50, 57), (73, 85)
    return _symmetric(
        "scut86",
        _flip(86, *(_reverse(*run) for run in reversed_runs), *brows_and_eyes),
        {
            "outline": _run(0, 21),
            "jaw": _run(5, 17),
            "right_brow": _run(22, 31),
            "left_brow": _run(32, 41),
            "right_eye": _run(42, 49),
            "left_eye": _run(50, 57),
            "right_pupil": (58,),
            "left_pupil": (59,),
            "nose": _run(60, 72),
            "outer_lips": _run(73, 85),
        },
        lines=(_run(60, 72), *(_loop(*run) for run in loops)),
        eye_corners=(46, 50),
        nose_tip=(63, 64, 68, 69),  # The tip has no point; it lies between the wings.
        mouth_corners=(79, 73),
        inner=_run(22, 85),
    )


def _helen194() -> Markup:
    reversed_runs = (0, 40), (41, 57), (58, 71), (72, 85), (86, 100), (101, 113)
    eyes_and_brows = (114, 133, 134, 153), (154, 173, 174, 193)
    loops = (58, 85), (86, 113), (114, 133), (134, 153), (154, 173), (174, 193)
    return _symmetric(
        "helen194",
        _flip(194, *(_reverse(*run) for run in reversed_runs), *eyes_and_brows),
        {
            "jaw": _run(0, 40),
            "nose": _run(41, 57),
            "outer_lips": _run(58, 85),
            "inner_lips": _run(86, 113),
            "left_eye": _run(114, 133),
            "right_eye": _run(134, 153),
            "left_brow": _run(154, 173),
            "right_brow": _run(174, 193),
        },
        lines=(_run(0, 40), _run(41, 57), *(_loop(*run) for run in loops)),
        eye_corners=(144, 124),
        nose_tip=(44, 54),  # The tip has no point; it lies between the wings.
        mouth_corners=(58, 71),
        inner=_without(_run(41, 193), 86, 100),
    )


def _mtfl5() -> Markup:
    return Markup(
        "mtfl5",
        5,
        (1, 0, 2, 4, 3),
        parts={"right_eye": (0,), "left_eye": (1,), "nose": (2,), "outer_lips": (3, 4)},
        lines=((3, 4),),
        pupils=((0,), (1,)),
        five=((0,), (1,), (2,), (3,), (4,)),
        side_points=SidePoints(top=(0, 1), bottom=(3, 4), front=(2,), back=(0, 1, 3, 4)),
    )


def _profile(name: str, parts: Mapping[str, Indices], lines: tuple[Indices, ...]) -> Markup:
    """Fill in a profile markup, whose eye and brow are those of whichever side is seen."""
    num_points = sum(len(part) for part in parts.values())
    return Markup(
        name,
        num_points,
        _run(0, num_points - 1),
        profile=True,
        parts=parts,
        lines=lines,
        inner=_without(_run(0, num_points - 1), *parts["jaw"]),
        side_points=SidePoints(
            top=parts["brow"] + parts["eye"],
            bottom=parts["outer_lips"],
            front=parts["nose"],
            back=parts["jaw"],
        ),
    )


def _menpo39() -> Markup:
    parts = {
        "jaw": _run(0, 11),
        "brow": _run(12, 15),
        "nose": _run(16, 21),
        "eye": _run(22, 26),
        "outer_lips": _run(27, 33),
        "inner_lips": _run(34, 38),
    }
    return _profile("menpo39", parts, tuple(parts.values()))


def _cfp30() -> Markup:
    parts = {
        "jaw": _run(0, 8),
        "brow": _run(9, 11),
        "eye": _run(12, 17),
        "nose": _run(18, 24),
        "outer_lips": _run(25, 29),
    }
    lines = _run(0, 8), _run(9, 11), _loop(12, 17), _run(18, 24), (25, 26, 27, 25), (25, 28, 29, 25)
    return _profile("cfp30", parts, lines)


BUILDERS: Mapping[str, Callable[[], Markup]] = MappingProxyType(
    {
        "ibug68": _ibug68,
        "wflw98": _wflw98,
        "lapa106": _lapa106,
        "menpo39": _menpo39,
        "cfp30": _cfp30,
        "scut86": _scut86,
        "helen194": _helen194,
        "mtfl5": _mtfl5,
        "merl68": _merl68,
        "mesh478": mesh478,
    }
)
