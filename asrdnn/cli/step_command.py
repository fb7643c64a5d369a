"""How a function that plans a `Job` becomes a command of `asrdnn step`."""

import functools
import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asrdnn.cli.options import config_option, set_option

if TYPE_CHECKING:
    from asrdnn.runner.job import Job

DUE_EXIT_STATUS = 10


class AbsolutePath(click.Path):
    """Links are not followed: `data`, `store` and `exp` may be links to another disk."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        return Path(os.path.abspath(os.fsdecode(super().convert(value, param, ctx))))


class _Model(click.ParamType[Path]):
    name = "model"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        from asrdnn.model.description import find_model

        return find_model(value)


FOLDER, FILE, MODEL = (
    AbsolutePath(file_okay=False),
    AbsolutePath(exists=True, dir_okay=False),
    _Model(),
)


class _Step(click.Command):
    def format_usage(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        script = f"{str(self.name).replace('-', '_')}.sh"
        formatter.write_usage(script, " ".join(self.collect_usage_pieces(ctx)))


@click.group(hidden=True)
def step() -> None:
    """Run one step of the recipe."""


def carry_out(plan: "Callable[[], Job]", check: bool = False) -> int:
    """With `check`, only say whether it is due, so that a cluster is not asked for nothing."""
    from asrdnn.runner import dispatch

    in_group = "TORCHELASTIC_RUN_ID" in os.environ
    if in_group and os.environ["RANK"] != "0":
        dispatch.assist(plan())
        return 0
    job = plan() if in_group else dispatch.due(plan)  # the other processes would wait for ever
    if job and check:
        click.echo(job.log_file)
        return DUE_EXIT_STATUS
    if job:
        dispatch.run(job, force=in_group)
    return 0


def step_command(
    name: str, before: "Callable[..., Callable[[], Job] | None] | None" = None
) -> Callable[[Callable[..., "Job"]], click.Command]:
    """Makes a command of a function from a `Context` and arguments to a `Job`.

    `before` takes the same arguments, and may plan a job that has to be done first.
    """

    def decorate(plan: Callable[..., "Job"]) -> click.Command:
        @step.command(name, cls=_Step)
        @config_option
        @set_option
        @click.option("--check", is_flag=True, hidden=True)
        @functools.wraps(plan)
        def command(config: str | None, overrides: tuple[str, ...], check: bool, **own: Any) -> int:
            from asrdnn.runner import dispatch
            from asrdnn.runner.context import Context
            from asrdnn.runner.job import Shard

            # These arguments are settings too, and change what the others resolve to.
            given = {"corpus": own.pop("corpus", None), "finetune.init": own.pop("init", None)}
            overrides += tuple(f"{key}={value}" for key, value in given.items() if value)
            handle = click.get_current_context().obj or functools.partial(carry_out, check=check)
            jobs, shard = own.pop("nj", 1), own.pop("shard", None)
            context = functools.cache(
                lambda: replace(Context.load(config, overrides), jobs=jobs, command=_own_command())
            )
            if shard:
                dispatch.work_on_shard(plan(context(), **own), Shard(*shard))
                return 0
            if before and (first := before(context(), **own)):
                # Asked whether it is up to date, a step says 1 for yes. Otherwise 0 is success.
                status = int(handle(first))
                if status != bool(click.get_current_context().obj):
                    return status
            return int(handle(lambda: plan(context(), **own)))

        return command

    return decorate


def _own_command() -> tuple[str, ...]:
    again = (sys.executable, "-P", "-m", "asrdnn", *sys.argv[1:])
    return again if sys.argv[1:2] == ["step"] else ()


def in_jobs(function: Any) -> Any:
    function = click.option("--shard", type=(str, int, int), hidden=True)(function)
    jobs = click.IntRange(1, 10_000)
    return click.option("--nj", type=jobs, default=1, metavar="N", help="Jobs at once.")(function)


def folders(*names: str) -> Callable[[Any], Any]:
    def decorate(function: Any) -> Any:
        for name in reversed(names):
            function = click.argument(name, type=MODEL if name == "model" else FOLDER)(function)
        return function

    return decorate


def folder_option(name: str, meaning: str) -> Callable[[Any], Any]:
    return click.option(
        name, type=MODEL if name == "--model" else FOLDER, metavar="DIR", help=meaning
    )
