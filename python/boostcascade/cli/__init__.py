"""The `boostcascade` command."""

from __future__ import annotations

import gc
import os
import sys
import warnings
from importlib import import_module
from typing import Any

import click

from boostcascade import __version__
from boostcascade.cli.messages import complain

_COMMANDS = ("demo", "detect", "redact", "train", "evaluate", "inspect", "export", "recognize")
_INTERRUPTED = 130


def _import_at_start(command: str) -> None:
    if command == "detect":
        # It multiplies no matrices, and each of OpenBLAS's threads would spin for a tenth of a second.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Modules live until the exit, so the collector need not walk them, now or then.
    gc.disable()
    try:
        import_module(f"{__name__}.{command}")
    finally:
        gc.freeze()
        gc.enable()


class _Commands(click.Group):
    """Imports only the command being run, and ends its failures with a message and a status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        if "numpy" not in sys.modules:  # Otherwise the process is someone else's.
            _import_at_start(cmd_name)
        command: click.Command = getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        # Pillow's remarks on odd tags name no file, and a large library has thousands of them.
        warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")
        warnings.filterwarnings("ignore", "Image size", RuntimeWarning)  # Such an image is refused anyway.
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends this one in silence.
        except (OSError, ValueError, OverflowError, ImportError, MemoryError) as error:
            complain(error)
            ctx.exit(1)
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="boostcascade %(version)s")
def main() -> None:
    """Find faces, or train a detector for anything else, on a CPU.

    \b
    Examples:
      boostcascade demo
      boostcascade detect photo.jpg --draw found.jpg
      boostcascade redact holiday/ -o to-share/
      boostcascade train photos/ -o plates.bcm
    """
