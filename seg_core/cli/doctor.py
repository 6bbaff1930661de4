import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Exit, Option, echo

from seg_core.errors import SegError


def doctor(
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    verify: Annotated[bool, Option("--verify", help="Run a model on each backend, and compare the masks.")] = False,
    model: Annotated[str | None, Option("--model", "-m", help="For --verify. By default street.")] = None,
    size: Annotated[str | None, Option(metavar="WxH", help="For --verify: the network's size.")] = None,
    source: Annotated[
        Path | None, Option("--input", help="For --verify: a picture, a folder or a video. By default, the demo drive.")
    ] = None,
) -> None:
    """Say what this computer has, what is missing, and the command that fixes it."""
    from seg_core.machine.doctor.checkup import check_everything, check_masks
    from seg_core.machine.doctor.findings import as_text, summary

    if not verify and (model or size or source):
        raise SegError("--model, --size and --input belong to --verify. Add that, or leave them out.")
    findings = check_everything()
    if not as_json:
        echo(as_text(findings))
    if verify:
        verified = check_masks(findings, model or "street", size, source)
        findings += verified
        if not as_json:
            echo(as_text(verified))
    healthy = all(found.level != "error" for found in findings)
    report = {"ok": healthy, "findings": [asdict(found) for found in findings]}
    echo(json.dumps(report, indent=2) if as_json else f"\n{summary(findings)}")
    raise Exit(0 if healthy else 1)
