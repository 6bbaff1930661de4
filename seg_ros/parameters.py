"""A node's ROS parameters, as typed settings."""

from pathlib import Path
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter

from seg_core.errors import SegError
from seg_core.pipeline.parameters import flatten, nest, read_parameters
from seg_core.settings import Settings, SettingsT, parse

_SIM_TIME = "use_sim_time"
_OWNED_BY_ROS = (_SIM_TIME, "start_type_description_service", "qos_overrides")


def load_settings(node: Node, kind: type[SettingsT]) -> SettingsT:
    """Validate what the node was given, and declare every setting, described and read-only.

    The node must declare its overrides automatically; otherwise ROS drops a misspelt name without a word.
    The parameter `params_file` names a file that the other parameters override.
    """
    given = _ours({name: parameter.value for name, parameter in node.get_parameters_by_prefix("").items()})
    for name in given:
        node.undeclare_parameter(name)
    origin = "Parameters"
    if path := given.pop("params_file", ""):
        stored = read_parameters(Path(path).expanduser(), node.get_fully_qualified_name())
        sim_time = stored.get(_SIM_TIME, False)
        if not isinstance(sim_time, bool):
            raise SegError(f"{path}: {_SIM_TIME} must be true or false, not {sim_time!r}.")
        if sim_time:
            node.set_parameters([Parameter(_SIM_TIME, value=True)])
        origin, given = path, _ours(stored) | given
    settings = parse(kind, nest(given), origin)
    for name, value in flatten(settings.model_dump(mode="json")):
        descriptor = ParameterDescriptor(description=_description(settings, name), read_only=True)
        node.declare_parameter(name, value, descriptor, ignore_override=True)
    return settings


def _ours(parameters: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in parameters.items() if name.partition(".")[0] not in _OWNED_BY_ROS}


def _description(settings: Settings, name: str) -> str:
    head, _, rest = name.partition(".")
    if isinstance(section := getattr(settings, head), Settings):
        return _description(section, rest)
    return type(settings).model_fields[head].description or ""
