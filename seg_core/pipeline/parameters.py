"""ROS parameter files and dotted parameter names, without ROS."""

import difflib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from seg_core.errors import SegError
from seg_core.settings import read_yaml

_SECTION = "ros__parameters"
_MAX_PARAMETERS = 10_000


def flatten(values: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            if prefix.count(".") > 16:
                raise SegError(f"The parameter {prefix[:60]}... is nested too deeply. Remove the alias in it.")
            yield from flatten(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def nest(parameters: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for name, value in parameters.items():
        *parents, leaf = name.split(".")
        level = nested
        for parent in parents:
            level = level.setdefault(parent, {})
            if not isinstance(level, dict):
                break
        if not isinstance(level, dict) or leaf in level:
            raise SegError(f"'{name}' clashes with a parameter that starts the same way. Remove one of them.")
        level[leaf] = value
    return nested


def _applies(pattern: str, node: str) -> bool:
    # Unlike in ROS, a bare node name applies in every namespace: one file then serves `namespace:=` too.
    parts = pattern.strip("/").split("/")
    wildcards = {"**": "(/[^/]+)*", "*": "/[^/]+"}
    expression = "".join(wildcards.get(part, f"/{re.escape(part)}") for part in parts[:16])
    return parts == [node.rpartition("/")[2]] or re.fullmatch(expression, node) is not None


def read_parameters(path: Path, node: str) -> dict[str, Any]:
    """The dotted parameters that the file holds for the node of this full name. Later sections win."""
    name = node.rpartition("/")[2]
    parameters, found = {}, False
    for count, (key, value) in enumerate(flatten(read_yaml(path))):
        if count > _MAX_PARAMETERS:
            raise SegError(f"{path} expands to over {_MAX_PARAMETERS} parameters. Remove its aliases.")
        owner, marker, parameter = key.partition(f".{_SECTION}")
        if not marker or parameter[:1] not in ("", "."):
            raise SegError(f"{path}: '{key}' must stand under a node's name and '{_SECTION}:' (two underscores).")
        owner = owner.replace(".", "/")
        if _applies(owner, node):
            found = True
            if parameter:
                parameters[parameter[1:]] = value
        elif (other := owner.rpartition("/")[2]) != name and difflib.get_close_matches(other.lower(), [name], 1, 0.85):
            raise SegError(f"{path} has a section for '{other}'. Did you mean '{name}'?")
    if not found:
        raise SegError(f"{path} has no parameters for {node}. Put them under '{name}:' and '{_SECTION}:'.")
    # A vehicle's folder can then be copied as a whole, and launched from anywhere.
    if isinstance(model := parameters.get("model"), str) and Path(model).suffix:
        parameters["model"] = str(path.parent / Path(model).expanduser())
    return parameters
