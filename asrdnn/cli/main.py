"""The `asrdnn` command, and the one place where an error becomes a message and an exit status."""

import errno
import gc
import io
import logging
import os
import signal
import sys
from importlib import import_module
from typing import cast

import click

from asrdnn import __version__
from asrdnn.cores import limit_spinning
from asrdnn.errors import INTERRUPTED_EXIT_STATUS, AsrdnnError
from asrdnn.progress import log, show_log

_MODULES = {
    **dict.fromkeys(("run", "init", "study"), "recipe"),
    **dict.fromkeys(("evaluate", "report", "compare", "score"), "results"),
    **dict.fromkeys(("transcribe", "align", "export"), "use"),
    "step": "steps",
}
_CURES = {
    errno.ENOSPC: "Make room and run the same command again; finished work is kept.",
    errno.EDQUOT: "Make room and run the same command again; finished work is kept.",
    errno.EFBIG: "Raise the limit on file size and run the same command again.",
    errno.EROFS: "Make it writable, or choose another place with --work or --out.",
    errno.EACCES: "Change its permissions, or choose another place with --work or --out.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = import_module(f"asrdnn.cli.{_MODULES[cmd_name]}")
        return cast(click.Command, getattr(module, cmd_name))


@click.group(
    cls=_Commands,
    context_settings={
        "help_option_names": ["-h", "--help"],
        "token_normalize_func": lambda name: name.replace("_", "-"),
    },
)
@click.version_option(__version__)
def cli() -> None:
    """Train phone recognisers, score them, and run them on your own audio."""


def _run() -> int:
    try:
        return int(cli.main(prog_name="asrdnn", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.ClickException as error:
        log.error(f"error: {error.format_message()} (--help lists the options)")
        return error.exit_code
    except click.Abort:
        if not any(map(os.environ.get, ("ASRDNN_RUN", "ASRDNN_IN_STUDY"))):  # or they will say it
            log.error("interrupted: run the same command again to go on from here")
        return INTERRUPTED_EXIT_STATUS
    except AsrdnnError as error:
        log.error(f"error: {error}")
        return error.exit_status
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        log.error(f"error: {where}{error.strerror or error}. {_CURES.get(error.errno or 0, '')}")
    except UnicodeEncodeError as error:
        around = error.object[max(error.start - 40, 0) : error.end + 40]
        log.error(f"error: a file or folder name is not UTF-8; rename it: {around!r}")
    except MemoryError:
        log.error("error: out of memory: lower model.units, the batch size or pretrain.cache_gb")
    except Exception:
        log.exception("error: a fault in asrdnn itself; please report it with these lines")
    return 1


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # IPA, in any locale
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    limit_spinning()
    show_log()
    # Searching torch's objects for garbage, as they load and again at exit, takes half a second.
    gc.set_threshold(100_000)
    status = _run()
    if sys.argv[1:2] == ["step"]:  # its files are closed, and unloading the libraries is slow
        logging.shutdown()
        sys.stdout.flush()
        os._exit(status)
    gc.freeze()
    sys.exit(status)
