"""The `seg` command. Each command imports its work when it runs, which keeps `--help` quick."""

import os
import signal
import sys

import typer

from seg_core.cli import analyze, bench, build, demo, doctor, evaluate, export, info, run, train, wrap
from seg_core.errors import SegError

app = typer.Typer(
    help="Camera frames to masks: run, score, train and export segmentation models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(demo.demo)
app.command()(run.run)
app.command()(info.info)
app.command()(bench.bench)
app.command()(doctor.doctor)
app.command("eval")(evaluate.evaluate)
app.command()(train.train)
app.command()(export.export)
app.command()(wrap.wrap)
app.command()(build.build)
app.add_typer(analyze.app, name="analyze")

_TRAINING_MODULES = (
    "torch",
    "torchvision",
    "timm",
    "safetensors",
    "filelock",
    "tensorboard",
    "transformers",
    "matplotlib",
)


def main() -> None:
    # Damaged input gets our one message, without OpenCV's own.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    # Unwinding removes half-written output.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app()
    except SegError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename or 'The output'}: {error.strerror}. Check the path, its permissions and free space."
    except ModuleNotFoundError as error:
        if error.name not in _TRAINING_MODULES:
            raise
        message = f"This command needs {error.name}. In the repository, run: {sys.executable} -m pip install '.[train]'"
    typer.echo(f"Error: {message}", err=True)
    sys.exit(2)
