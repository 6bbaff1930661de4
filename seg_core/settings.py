"""Typed settings, read from the YAML that users write."""

import difflib
from collections.abc import Hashable
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from seg_core.errors import SegError

MAX_YAML_BYTES = 256 * 1024
MAX_YAML_DEPTH = 32
MAX_YAML_ALIASES = 32


class Settings(BaseModel):
    """Immutable, and strict about names: a misspelt setting must not fall back on a default."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, protected_namespaces=()
    )

    @model_validator(mode="before")
    @classmethod
    def _suggest_names(cls, values: Any) -> Any:
        known = list(cls.model_fields)
        for name in values if isinstance(values, dict) else ():
            if name not in known:
                close = difflib.get_close_matches(str(name).lower(), known, n=1)
                fix = f"Did you mean '{close[0]}'?" if close else f"The settings are: {', '.join(known)}."
                raise ValueError(f"unknown setting '{name}'. {fix}")
        return values


SettingsT = TypeVar("SettingsT", bound=Settings)


def parse(kind: type[SettingsT], values: object, origin: object) -> SettingsT:
    """Validate `values`; an error names `origin` and each setting at fault."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problems = []
        for problem in error.errors()[:5]:
            where = ".".join(map(str, problem["loc"]))
            text = problem["msg"].removeprefix("Value error, ")
            if problem["type"] != "value_error" and isinstance(problem["input"], str | int | float):
                text += f" (found {problem['input']!r})"
            problems.append(f"{where}: {text}" if where else text)
        raise SegError(f"{origin}: {'; '.join(problems)}") from None


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        # PyYAML keeps the last of two equal keys without a word.
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(None, None, f"'{key.value}' is set twice", key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> dict[Any, Any]:
    if not path.is_file():
        raise SegError(f"{path} is not a file. Check the path.")
    if path.stat().st_size > MAX_YAML_BYTES:
        raise SegError(f"{path} is over {MAX_YAML_BYTES // 1024} KiB, too large for a settings file.")
    text = path.read_bytes()
    try:
        _check_limits(text)
        values = yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        detail = " ".join(str(error).replace('in "<byte string>",', "at").split())
        raise SegError(f"{path} is not valid YAML: {detail}") from None
    if not isinstance(values, dict):
        raise SegError(f"{path} holds no settings. It needs 'name: value' lines.")
    return values


def _check_limits(text: bytes) -> None:
    depth = aliases = 0
    for event in yaml.parse(text, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        aliases += isinstance(event, yaml.AliasEvent)
        if depth > MAX_YAML_DEPTH or aliases > MAX_YAML_ALIASES:
            raise yaml.YAMLError(f"it has over {MAX_YAML_DEPTH} levels or {MAX_YAML_ALIASES} aliases")
