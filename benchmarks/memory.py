"""Run a command; print its time, and its peak memory summed over all its processes."""

import time
from contextlib import suppress

import click
import psutil


@click.command(help=__doc__, context_settings={"ignore_unknown_options": True})
@click.argument("command", nargs=-1, required=True)
def main(command: tuple[str, ...]) -> None:
    started, top, resident, own = time.perf_counter(), psutil.Popen(command), 0, 0
    while top.poll() is None:
        with suppress(psutil.Error):
            uses = [each.memory_info() for each in (top, *top.children(recursive=True))]
            resident = max(resident, sum(use.rss for use in uses))
            own = max(own, sum(use.rss - use.shared for use in uses))
        time.sleep(0.1)
    print(
        f"{time.perf_counter() - started:.0f} s; peak {resident / 1e9:.2f} GB resident, and "
        f"{own / 1e9:.2f} GB without mapped files, which the system may drop"
    )
    raise SystemExit(top.returncode)


if __name__ == "__main__":
    main()
