"""Class lists that lie beside labels: a class a line, each with an optional id and an optional colour."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from seg_core.datasets.folders import child
from seg_core.datasets.taxonomy import Colour
from seg_core.datasets.texts import read_lines
from seg_core.errors import SegError

CLASS_FILES = (
    "labelmap.txt", "label_colors.txt", "classes.txt", "class_names.txt", "labels.txt", "_classes.csv", "classes.csv",
    "class_dict.csv", "obj.names",
)  # fmt: skip
_NAME_HEADINGS = {"class", "classes", "name", "names", "label", "labels"}
_HEADINGS = {*_NAME_HEADINGS, "pixel", "value", "id", "index", "r", "g", "b", "rgb"}
_GAP = r"[\s,;:=]+"
_ID, _NAME, _RGB = r"(?P<id>\d{1,5})", r"(?P<name>[^,;\t]*?[^\d\s,;:=][^,;\t]*?)", _GAP.join([r"(\d{1,3})"] * 3)
_FORMS = [
    re.compile(form)
    for form in (
        rf"(?P<name>[^:]+):(?P<rgb>{_RGB}):.*",  # CVAT adds parts and actions.
        rf"{_ID}{_GAP}(?P<rgb>{_RGB}){_GAP}{_NAME}",
        rf"(?P<rgb>{_RGB}){_GAP}{_NAME}",
        rf"{_ID}{_GAP}{_NAME}{_GAP}(?P<rgb>{_RGB})",
        rf"{_NAME}{_GAP}(?P<rgb>{_RGB})",
        rf"{_ID}{_GAP}(?P<name>[^,;\t]+)",
        rf"(?P<name>[^,;\t]+?)\s*[,;:=\t]\s*{_ID}",
        r"(?P<name>[^,;\t]+)",
    )
]
_MAX_LINE = 200


@dataclass(frozen=True)
class ClassList:
    origin: Path
    names: dict[int, str]
    """By the id in the files."""
    colours: dict[Colour, int] = field(default_factory=dict)


def find_class_file(*folders: Path) -> Path | None:
    return next(filter(None, (child(folder, *CLASS_FILES) for folder in folders)), None)


def _is_heading(line: str) -> bool:
    words = set(re.findall(r"[^\W_]+", line.lower()))
    return words <= _HEADINGS and not words.isdisjoint(_NAME_HEADINGS)


def read_class_file(path: Path) -> ClassList:
    lines = [(number, line.replace('"', "").strip(",; \t")) for number, line in read_lines(path)]
    if lines and _is_heading(lines[0][1]):
        del lines[0]
    # LabelMe's list starts with this one, at id -1.
    lines = [(number, line) for number, line in lines if line != "__ignore__"]
    listed = ClassList(path, {})
    form = next((form for form in _FORMS if lines and form.fullmatch(lines[0][1][:_MAX_LINE])), _FORMS[-1])
    for position, (number, line) in enumerate(lines):
        match = len(line) <= _MAX_LINE and form.fullmatch(line)
        if not match or any(other.fullmatch(line) for other in _FORMS[: _FORMS.index(form)]):
            raise SegError(
                f"{path}, line {number}: cannot read '{line[:60]}'. "
                "Write one class a line, all alike and with no title: 'name', 'id name' or 'R G B name'."
            )
        parts = match.groupdict()
        file_id = int(parts.get("id", position))
        if file_id in listed.names:
            raise SegError(f"{path}, line {number}: id {file_id} is listed twice. Give each class its own.")
        listed.names[file_id] = parts["name"].strip()
        if "rgb" in parts:
            red, green, blue = map(int, re.split(_GAP, parts["rgb"]))
            if max(red, green, blue) > 255 or listed.colours.setdefault((red, green, blue), file_id) != file_id:
                raise SegError(f"{path}, line {number}: each class needs a colour of its own, with values up to 255.")
    return listed
