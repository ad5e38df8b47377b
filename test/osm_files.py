"""Writing buildings as an OpenStreetMap editor does."""

from itertools import count
from xml.sax.saxutils import quoteattr

import numpy as np
from block_site import ORIGIN

from beamckm_ros.site.frames import LocalFrame


def square(west_m, south_m, side_m):
    corners_m = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * side_m + (west_m, south_m)
    return corners_m.astype(float)


def osm_text(ways, relations=()):
    """Ways are (corners, tags), numbered from 1. Relations are ({way: role}, tags)."""
    frame, ids, nodes, rest = LocalFrame(*ORIGIN.values()), count(-1, -1), [], []

    def tagged(tags):
        return "".join(f"<tag k={quoteattr(k)} v={quoteattr(v)}/>" for k, v in tags.items())

    for number, (corners_m, tags) in enumerate(ways, 1):
        places = {next(ids): place for place in frame.to_lon_lat_deg(np.array(corners_m, float))}
        nodes += [
            f'<node id="{n}" lon="{lon:.7f}" lat="{lat:.7f}"/>' for n, (lon, lat) in places.items()
        ]
        refs = "".join(f'<nd ref="{n}"/>' for n in [*places, *places][: len(places) + 1])
        rest.append(f'<way id="{number}">{refs}{tagged(tags)}</way>')
    for number, (roles, tags) in enumerate(relations, 1):
        members = "".join(f'<member type="way" ref="{n}" role="{r}"/>' for n, r in roles.items())
        rest.append(f'<relation id="{number}">{members}{tagged(tags)}</relation>')
    return "\n".join(['<osm version="0.6">', *nodes, *rest, "</osm>"])
