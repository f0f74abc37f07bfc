"""The `revcomp` command. Each subcommand has a module here, which parses arguments and prints messages."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from .. import __version__
from ..lab.remarks import remarks_to
from .bench import bench
from .enhance import enhance
from .explore import explore
from .reproduce import reproduce
from .score import score
from .sweep import sweep

app = App(
    name="revcomp",
    help="Reproduce, compare and apply methods of speech dereverberation.",
    version=__version__,
    default_parameter=Parameter(json_list=False),  # a value or a file's name may begin with "["
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
app.command(reproduce)
app.command(sweep)
app.command(enhance)
app.command(score)
app.command(bench)
app.command(explore)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status: 1 for bad input or failed work, 2 for bad usage."""
    if arguments is None:  # a process of our own, which would spend a fifth of a short command collecting garbage
        gc.set_threshold(10_000)
        atexit.register(gc.freeze)
        sys.modules["rfc3987_syntax"] = None  # type: ignore[assignment]  # optional for nbformat, and a second to import
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # redirected on Windows, it has no Δ
    try:
        with remarks_to(lambda text: print(f"revcomp: note: {text}", file=sys.stderr)):
            return app(arguments, exit_on_error=False) or 0
    except CycloptsError:  # cyclopts has printed it
        return 2
    except (ValueError, OSError) as error:
        print(f"revcomp: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("revcomp: interrupted", file=sys.stderr)
        return 130
