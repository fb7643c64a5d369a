"""The errors that reach a user as one message, with no traceback."""

from collections.abc import Sequence

INTERRUPTED_EXIT_STATUS = 130  # 128 + SIGINT, as a shell gives it
_PROBLEMS_SHOWN = 200


class AsrdnnError(Exception):
    """Bad input, or work that cannot go on. The message names the cause and the cure."""

    exit_status = 1


class TrainingDiverged(AsrdnnError):
    """Training blew up or learned nothing. A study records this and goes on."""

    exit_status = 3


class Refused(AsrdnnError):
    """`run.sh --stage N` would skip a stage that is out of date. The run changes nothing."""

    exit_status = 75  # from a step to run.sh, which itself ends with 1


def raise_together(what: str, problems: Sequence[str]) -> None:
    """Report every problem in one error, so that they are not mended one run at a time."""
    if problems:
        lines = list(problems[:_PROBLEMS_SHOWN])
        if len(problems) > len(lines):
            lines.append(f"... and {len(problems) - len(lines)} more")
        raise AsrdnnError("\n  ".join([f"{what}:", *lines]))
