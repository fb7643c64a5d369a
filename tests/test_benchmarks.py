"""The manual's figures come from these scripts, which nothing else would keep working."""

import importlib

import made
import pytest
from click.testing import CliRunner

SCRIPTS = [
    path.stem for path in (made.ROOT / "benchmarks").glob("*.py") if "__main__" in path.read_text()
]


@pytest.mark.parametrize("name", sorted(SCRIPTS))
def test_a_benchmark_says_how_it_is_used(name):
    result = CliRunner().invoke(importlib.import_module(f"benchmarks.{name}").main, ["--help"])
    assert result.exit_code == 0
    assert result.output.startswith("Usage:")
