"""Which of a file's vehicles to read."""

from collections.abc import Collection
from typing import NamedTuple

from beamckm_ros.errors import InputError
from beamckm_ros.site import Site
from beamckm_ros.site.nodes import Uav


class Wanted(NamedTuple):
    names: tuple[str, ...]  # that the asked-for vehicle may have in a file; none if any will do
    served: frozenset[str]  # the site's UAVs

    @classmethod
    def of(cls, uav: str | None, entry: Uav | None, site: Site | None) -> "Wanted":
        """`entry` is the site's for that UAV, which may know its topic, namespace or system id."""
        names = [uav]
        if entry:
            namespace = entry.namespace and entry.namespace.removesuffix("/mavros").strip("/")
            names += [entry.topic, namespace, str(entry.system_id or "")]
        served = frozenset(entry.id for entry in site.uavs) if site else frozenset()
        return cls(tuple(filter(None, names)), served)

    def among(self, vehicles: Collection[str]) -> str:
        """A file's only vehicle answers to any name if it has none."""
        for name in self.names:
            if name in vehicles:
                return name
        if len(vehicles) == 1 and (not self.names or "" in vehicles):
            return next(iter(vehicles))
        known = ", ".join(repr(name[:70] or "/") for name in sorted(vehicles)[:20])
        if self.names == ("/",) and "" in vehicles:
            return ""
        if self.names:
            raise InputError(f"holds no vehicle {self.names[0][:70]!r}. Choose from {known}.")
        raise InputError(f"holds {len(vehicles)} vehicles. Choose with --uav (or uav=): {known}.")
