"""The sea, which OpenStreetMap gives only as coastlines that have the land on their left."""

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

ASIDE = 1e-6  # degrees: about a tenth of a metre


def find_sea(coastlines: list[BaseGeometry], frame: BaseGeometry) -> list[BaseGeometry]:
    """The parts of the box `frame` that lie to the right of the coast."""
    coast = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(coastlines), directed=True))
    # An extract cuts the coast near its own edge, which need not be the frame's.
    cut = coast[~shapely.is_closed(coast)]
    ends = np.concatenate([shapely.get_point(cut, 0), shapely.get_point(cut, -1)])
    beyond = frame.buffer(ASIDE, join_style="mitre").boundary
    closing = shapely.shortest_line(ends[shapely.intersects(frame, ends)], beyond)
    edges = shapely.union_all([*coast, *closing, frame.boundary])
    faces = shapely.get_parts(shapely.polygonize(shapely.get_parts(edges)))
    faces = faces[shapely.contains(frame, shapely.point_on_surface(faces))]

    # Each stretch of coast votes, so that one that was drawn backwards floods nothing.
    points, line = shapely.get_coordinates(shapely.intersection(coast, frame), return_index=True)
    along = np.diff(points, axis=0)
    is_stretch = (np.diff(line) == 0) & along.any(axis=1)
    middles, along = (points[:-1] + along / 2)[is_stretch], along[is_stretch]
    right = ASIDE * along[:, ::-1] * (1, -1) / np.hypot(*along.T)[:, None]
    wet, dry = (
        np.bincount(shapely.STRtree(shapely.points(side)).query(faces, "contains")[0], minlength=len(faces))
        for side in (middles + right, middles - right)
    )
    return list(faces[wet > dry])
