"""List the markups, describe one, or draw it with its point numbers."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np

from mmdvln.cli.labelled import add_model_option, model_files, runs
from mmdvln.files.writing import claim, protect, write_together
from mmdvln.labels import read_pts
from mmdvln.markups import Markup, canonical, get_markup, markup_names, mesh
from mmdvln.media import write_image
from mmdvln.runtime.drawing import draw_markup
from mmdvln.runtime.fitted import fitted
from mmdvln.runtime.landmarker import Landmarker


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    add("name", nargs="?", help="a markup's name or .json file; without it, list them all")
    add_model_option(add, "fast")
    add("--draw", type=Path, metavar="FILE", help="write a chart with the point numbers")
    add("--image", type=Path, help="draw on this photo's largest face, not on the mean shape")
    add("--points", type=Path, metavar="PTS", help="draw this .pts file's points")
    add("--obj", type=Path, metavar="FILE", help="write mesh478's canonical face, in centimetres")
    add("--overwrite", action="store_true", help="replace those files if they exist")


def run(args: argparse.Namespace) -> int:
    """List, describe or draw."""
    if args.draw is None and (args.image or args.points):
        raise ValueError("--image and --points go with --draw")
    if args.draw and args.name is None:
        raise ValueError("Name the markup to draw, as in: mmdvln markups ibug68 --draw chart.png")
    if args.obj and args.name != "mesh478":
        raise ValueError("--obj is for the mesh, as in: mmdvln markups mesh478 --obj face.obj")
    find = Landmarker(args.model)
    known = {name: get_markup(name) for name in markup_names()}
    known |= {markup.name: markup for markup in find.info.markups}
    if args.name is None:
        width = max(map(len, known)) + 2
        print(f"{'markup':{width}}points  view     in {find.info.name}")
        for name, markup in known.items():
            view = "profile" if markup.profile else "full"
            state = "yes" if name in find.markups else "no"
            state += " (default)" if name == find.info.default_markup else ""
            print(f"{name:{width}}{markup.num_points:6}  {view:9}{state}")
        return 0

    markup = known.get(args.name) or get_markup(args.name)
    if args.obj:
        protect([args.obj, args.draw], [args.image, args.points, *model_files(args)])
        write_together({args.obj: canonical.to_obj().encode()}, args.overwrite)
    if args.draw:
        chart = draw_markup(markup, _points(markup, find, args), args.image)
        protect([args.draw], [args.image, args.points, args.name, *model_files(args)])
        claim(args.draw, args.overwrite)
        write_image(args.draw, chart)
    print(f"{markup.name}: {markup.num_points} points, numbered from 0")
    width = max(map(len, markup.parts), default=0) + 2
    for part, indices in markup.parts.items():
        print(f"  {part:{width}}{runs(indices)}")
    return 0


def _points(markup: Markup, find: Landmarker, args: argparse.Namespace) -> np.ndarray:
    if args.points:
        points = read_pts(args.points).points
        if len(points) != markup.num_points:
            raise ValueError(
                f"{args.points}: has {len(points)} points; {markup.name} has {markup.num_points}"
            )
        return points
    if args.image:
        faces = find(args.image, markup=markup.name)
        if not faces:
            raise ValueError(f"{args.image}: no face found")
        return faces[0].points
    if markup.name == "mesh478" and markup.num_points == mesh.NUM_POINTS:
        return mesh.mean_shape()[:, :2]
    try:
        shape = fitted(f"mean_{markup.name}")
    except KeyError:
        shape = np.empty((0, 2))
    if len(shape) != markup.num_points:
        raise ValueError(
            f"There is no mean shape of {markup.name}; give a labelled face with --points, "
            "or a photo with --image and a --model that knows this markup"
        )
    return shape
