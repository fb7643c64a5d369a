import os
import re
import subprocess

import made
from click.testing import CliRunner

from asrdnn.cli.main import cli
from asrdnn.results.summaries import update_summaries

NAME = "<img src=x onerror=alert(1)> $a$ & b"
PROBE = """<script>addEventListener("load", () => { document.title = JSON.stringify([
  document.images.length, [...document.images].filter(each => each.naturalWidth).length,
  performance.getEntriesByType("resource").length]) })</script>"""


def test_the_page_loads_in_a_browser_with_names_as_text(work, tmp_path, program):
    (work / "exp/e").rename(work / "exp" / NAME)
    CliRunner().invoke(cli, ["report", f"--work={work}"], catch_exceptions=False)
    html = (work / "report.html").read_text("utf-8")
    (tmp_path / "probed.html").write_text(
        re.sub("<meta http-equiv[^>]*>", "", html) + PROBE, "utf-8"
    )
    command = [
        *(program("chromium"), "--headless", "--disable-gpu", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update", "--disable-quic"),
        *["--no-sandbox"] * (os.geteuid() == 0),
        *(f"--user-data-dir={tmp_path}/profile", "--dump-dom", (tmp_path / "probed.html").as_uri()),
    ]
    page = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120).stdout
    pictures, drawn, fetched = map(int, re.search(r"<title>\[(\d+),(\d+),(\d+)\]", page).groups())
    assert pictures == drawn >= 3
    assert fetched == 0
    assert "&lt;img src=x onerror=alert(1)&gt; $a$ &amp; b" in page
    assert "mfff0" in page


def test_compare_tells_a_real_gap_from_none(work, corpus):
    made.run_stages(
        corpus,
        work,
        "normalise.cmvn=speaker",
        "finetune.rate=1e-7",
        "finetune.max_epochs=1",
        name="poor",
    )
    for other, verdict in (("poor", "e is better"), (str(work / "exp/e"), "within noise")):
        assert verdict in CliRunner().invoke(cli, ["compare", other, "e", f"--work={work}"]).stdout


def test_the_page_shows_the_size_that_a_scarce_model_really_has(work, corpus):
    scarce = ["model.units=77", "scarce.units=12", "finetune.max_epochs=1"]
    made.run_stages(corpus, work, "normalise.cmvn=speaker", *made.CONVOLUTIONAL, *scarce, name="s")
    update_summaries(work, "anew")
    page = (work / "report.html").read_text("utf-8")
    assert "<td>model.units</td><td>32</td><td>12</td>" in page
