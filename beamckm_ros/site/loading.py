"""Reading a site file."""

import os
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from beamckm_ros.errors import InputError
from beamckm_ros.files import read_limited
from beamckm_ros.site.schema import Site
from beamckm_ros.site.section import Section, explain

MAX_FILE_MB = 1
MAX_KEYS = 1000

AnySection = TypeVar("AnySection", bound=Section)


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text for the schema to type: to YAML 1.1, 045 is 37 and `no` is False."""

    yaml_implicit_resolvers = {  # noqa: RUF012  (PyYAML's own class-level table)
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                continue
            if key.value in seen:
                problem = f"the key {key.value[:70]!r} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        return node

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        super().flatten_mapping(node)
        if len(node.value) > MAX_KEYS:  # merges of merges grow exponentially
            problem = f"a section has more than {MAX_KEYS} keys"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


def load_site(path: str | os.PathLike[str]) -> Site:
    """Read and check a site file. Paths in it are relative to the file."""
    path = Path(path)
    try:
        site = Site.model_validate(yaml.load(read_limited(path, MAX_FILE_MB), _TextLoader))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: {error.problem}. Correct the YAML.") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not text. Save it as UTF-8.") from error
    except RecursionError as error:
        raise InputError(f"{path}: nested too deeply to be a site file.") from error
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from error

    def beside_site(key: str, name: Path) -> Path:
        found = (path.parent / name).absolute()
        if not found.is_file():
            raise InputError(
                f"{path}: {key}: no file {found}. Paths are relative to the site file."
            )
        return found

    if site.buildings:
        site = site.model_copy(update={"buildings": beside_site("buildings", site.buildings)})
    if site.controller.model:
        site = site.with_controller(model=beside_site("controller.model", site.controller.model))
    return site


def section_of(kind: type[AnySection], given_by: str, /, **keys: Any) -> AnySection:
    """A section from keys that came in some other way than a file, such as an option."""
    try:
        return kind.model_validate(keys)
    except ValidationError as error:
        raise InputError(f"{given_by}: {explain(error)}") from error


def with_setting(site: Site, key: str, value: str) -> Site:
    """A copy with one key replaced: `controller.policy`, `stations.a.power_dbm` or, for every
    station, `stations.power_dbm`."""
    keys = site.model_dump(exclude_unset=True)
    sections, (*outer, last) = [keys], key.split(".")
    for name in outer:
        if named := [section for section in sections if section.get("id") == name]:
            sections = named
            continue
        found = [section.setdefault(name, {}) for section in sections]
        sections = [one for some in found for one in (some if isinstance(some, tuple) else [some])]
        if not sections or not all(isinstance(section, dict) for section in sections):
            raise InputError(f"{key[:70]}: {name} has no keys inside it. See docs/site.md.")
    for section in sections:
        section[last] = value
    return section_of(Site, f"{key[:70]}={value[:70]}", **keys)


def numbers(option: str, text: str, form: str, *counts: int) -> list[float]:
    """An option's value, such as `3,-4.5`, that holds one of these counts of numbers."""
    try:
        values = [float(part) for part in text.split(",")]
    except ValueError:
        values = []
    if len(values) not in counts or not all(abs(value) < 1e9 for value in values):
        raise InputError(f"{option} is {text[:70]!r}. Give {form}.")
    return values
