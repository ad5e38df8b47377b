"""What every section of the site file shares."""

import difflib
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator


def _check_ros_name(name: str) -> str:
    if not (name.isascii() and name.isidentifier() and name[0] != "_" and len(name) <= 64):
        raise ValueError(
            f"{name[:70]!r} is not a ROS name: start with a letter, "
            "then use up to 63 letters, digits and underscores"
        )
    if "__" in name:
        raise ValueError(f"{name!r} is not a ROS name: use no double underscore")
    return name


RosName = Annotated[str, AfterValidator(_check_ros_name)]


class Section(BaseModel):
    """Frozen, finite, and strict about its keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                nearest = difflib.get_close_matches(str(key)[:70], cls.model_fields, 1, 0)[0]
                raise ValueError(
                    f"unknown key {str(key)[:70]!r}; the nearest valid one is {nearest!r}"
                )
        # A key left empty means its default.
        return {key: value for key, value in given.items() if value is not None}


def explain(error: ValidationError) -> str:
    """The first fault as `stations[0].power_dbm: cause`."""
    first = error.errors()[0]
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"])
    cause = first["msg"].removeprefix("Value error, ")
    if first["type"] == "missing":
        cause = "this key is required"
    elif first["type"] == "model_type":
        cause = "expected `key: value` pairs"
    elif first["type"] != "value_error" and isinstance(first["input"], str | int | float):
        cause += f", not {str(first['input'])[:70]!r}"
    return f"{where.lstrip('.')}: {cause}" if where else cause
