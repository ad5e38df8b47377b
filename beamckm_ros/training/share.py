"""One process's share of a data set, in memory, and random draws from it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from beamckm_ros.errors import InputError
from beamckm_ros.model.network import BeamCkmDiff
from beamckm_ros.site.buildings import Footprints
from beamckm_ros.training.examples import Example, random_crop, training_examples
from beamckm_ros.training.samples import Sample

EXACT_SHARE = 0.25  # of the crops come from exact maps
FEWEST_BUILDINGS = 20  # in a sample that the aligner learns from


@dataclass(frozen=True)
class Progress:
    stage: str
    done: int
    total: int
    terms: dict[str, float]


@dataclass
class Share:
    """Examples are made when first drawn, since they need the aligner as it has been trained."""

    paths: list[Path]
    model: BeamCkmDiff
    surveys: int
    report: Callable[[Progress], None]

    def city(self, rng: np.random.Generator) -> Footprints:
        return self._cities[int(rng.integers(len(self._cities)))]

    def crops(self, count: int, rng: np.random.Generator) -> list[Example]:
        return [self._crop(rng) for _ in range(count)]

    def _crop(self, rng: np.random.Generator) -> Example:
        exact, wrong = self._examples
        pool = exact if rng.random() < EXACT_SHARE else wrong
        crop = random_crop(pool[int(rng.integers(len(pool)))], self.model.config.tile_cells, rng)
        # A user's map comes with only an estimate of how wrong it is.
        told = crop.scene.map_error * rng.lognormal(0, 0.25)
        told += rng.choice([0, 0, 0.1]) * rng.random()
        return replace(crop, scene=replace(crop.scene, map_error=told))

    @cached_property
    def _cities(self) -> list[Footprints]:
        cities = (Sample.load(path).footprints for path in self.paths)
        if built_up := [city for city in cities if len(city) >= FEWEST_BUILDINGS]:
            return built_up
        raise InputError(
            f"{self.paths[0].parent}: the aligner needs samples with {FEWEST_BUILDINGS} buildings "
            "or more. Trace a city, or leave out --aligner-steps."
        )

    @cached_property
    def _examples(self) -> tuple[list[Example], list[Example]]:
        """From exact maps, and from wrong ones."""
        exact: list[Example] = []
        wrong: list[Example] = []
        for done, path in enumerate(self.paths, 1):
            for survey in range(self.surveys + 1):
                examples = training_examples(path, survey, self.model, path.parent / "scenes")
                (wrong if survey else exact).extend(examples)
            self.report(Progress("priors", done, len(self.paths), {}))
        return exact, wrong or exact
