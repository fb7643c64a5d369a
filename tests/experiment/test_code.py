"""An edit outdates the steps that use the edited code. An upgrade outdates nothing."""

import ast
import base64
import hashlib
import shutil
import subprocess

import made
import pytest
from made import OWN

from asrdnn import AsrdnnError, Recognizer, layout, reachability
from asrdnn.experiment import code
from asrdnn.experiment.choice import with_shared_folders
from asrdnn.experiment.directory import SHARED, Experiment
from asrdnn.experiment.record import load_record
from asrdnn.migrations import upgrade
from asrdnn.results.status import Result, withdraw_outdated

FILTERBANK = "features/filterbank.py"


def copy_package(folder):
    ignored = shutil.ignore_patterns("__pycache__", "*.safetensors")
    return shutil.copytree(layout.PACKAGE, folder / "asrdnn", ignore=ignored)


@pytest.fixture
def package(work, tmp_path, monkeypatch):
    """A copy whose text stands for the code, and which has seen `work`. The real code runs."""
    copy = copy_package(tmp_path / "clone")
    for module in (code, reachability):
        monkeypatch.setattr(module, "PACKAGE", copy)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    made.forget_the_release()
    upgrade(work)
    yield copy
    monkeypatch.undo()
    made.forget_the_release()


def edit(package, pattern, only=None):
    """Put a statement into each function of these files."""
    paths = list(package.glob(pattern))
    assert paths
    for path in paths:
        tree = ast.parse(path.read_text())
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef) and (only is None or only(node.name)):
                node.body.insert(0, ast.Pass())
        path.write_text(ast.unparse(tree))
    made.forget_the_release()


def outdated(work):
    records = map(load_record, work.rglob("records/*.json"))
    return {record.step for record in records if record.code.edited()}


def folders_shared_with_a_new_experiment(work):
    old = Experiment.open(work / "exp/e")
    new = with_shared_folders(Experiment(work / "exp/new", old.config))
    return {kind for kind in SHARED if new.shared(kind) == old.shared(kind)}


def test_an_edit_outdates_the_steps_that_use_the_code_and_no_others(work, package):
    for pattern in ("results/*.py", "studies/*.py", "cli/*.py", "recognition/picture.py"):
        edit(package, pattern)
    edit(package, "transcripts/[!c]*.py", only=lambda name: name.startswith(("write_", "_write_")))
    edit(package, FILTERBANK, only=lambda _: False)  # which drops its comments and its layout
    assert outdated(work) == set()
    original = (package / "nnet/activations.py").read_text()
    edit(package, "nnet/activations.py")
    assert {"pretrain", "finetune"} <= outdated(work)
    assert made.due(work) == 4
    (package / "nnet/activations.py").write_text(original)
    edit(package, "search/*.py")
    assert {"tune", "decode"} <= outdated(work) <= {"align", "tune", "decode"}
    edit(package, FILTERBANK)
    assert made.due(work) == 1


def test_a_new_unit_outdates_nothing_and_an_edited_one_says_why(work, package):
    path = package / "nnet/activations.py"
    table = path.read_text()
    path.write_text(
        table.replace("    relu=", "    tanh=Activation(lambda a: a.tanh()),\n    relu=")
    )
    made.forget_the_release()
    assert "tanh=" in path.read_text().partition("Choices(")[2]
    assert outdated(work) == set()
    path.write_text(table.replace("softplus=Activation(", "softplus=Activation(abs, "))
    made.forget_the_release()
    with pytest.raises(AsrdnnError, match=r"stage 4 .* asrdnn/nnet/activations.py was edited"):
        Result.of(work / "exp/e").score("test")


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("SCALE = 2", "SCALE = 3", True),
        ("import floor as", "import ceil as", True),
        ("return 1", "return -1", True),
        ("return 3", "return -3", True),  # a library calls it
        ("return 2", "return -2", False),
        ("UNUSED = 0", "UNUSED = 1", False),
        ("Rounds.", "Rounds down.", False),
        ("def run", "import os\n\ndef other(): ...\n\ndef run", False),
    ],
)
def test_which_changes_to_a_module_count(old, new, counts):
    module = '''
from math import floor as rounded
from torch.nn import Module
SCALE = 2
UNUSED = 0
class Plain:
    def called(self): return 1
    def never(self): return 2
class Network(Module):
    def forward(self): return 3
def run():
    """Rounds."""
    return rounded(SCALE * Plain().called() * Network()())
'''
    step = b"def job():\n    from asrdnn import other\n    other.run()"
    before, after = (
        reachability.reached_from("step", {"step": step, "asrdnn.other": text.encode()})
        for text in (module, module.replace(old, new))
    )
    assert (before != after) == counts


def test_an_edit_to_a_steps_script_counts_but_not_to_its_comments(corpus, tmp_path, monkeypatch):
    layout.copy_recipe(tmp_path / "mine")
    script = tmp_path / "mine/local/prepare_data.sh"
    with monkeypatch.context() as patch:
        patch.setenv("ASRDNN_ROOT", str(tmp_path / "mine"))
        made.run_stages(corpus, tmp_path, last=0)
    script.write_text(script.read_text() + "# A note of mine.\n")
    assert made.due(tmp_path) == 1
    script.write_text(script.read_text().replace('"$@"', '--set data.allow_pipes=true "$@"'))
    assert made.due(tmp_path) == 0


def test_a_new_experiment_runs_edited_code_and_leaves_the_old_folders(corpus, tmp_path):
    """With a package that is really run, and the features in jobs of their own."""
    package, work = copy_package(tmp_path / "clone"), tmp_path / "work"
    (tmp_path / "srun").write_text(
        '#!/bin/bash\nwhile [[ $1 == --* ]]; do shift; done\nexec "$@"\n'
    )
    (tmp_path / "srun").chmod(0o755)
    variables = {"PYTHONPATH": str(package.parent), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    variables |= {"PATH": f"{tmp_path}:{made.environment()['PATH']}", "ASRDNN_FEATURE_CMD": "slurm"}
    old = made.run_stages(corpus, work, last=1)
    before = (old.feats / "train/feats.ark").read_bytes()
    with (package / FILTERBANK).open("a") as source:
        source.write("\nimport numpy\nnumpy.log = numpy.log10\n")
    options = ("--exp", "new", "--stop-stage", "1", "--nj", "1")
    made.run(made.recipe_command(corpus, work, *options), **variables)
    new = Experiment.open(work / "exp/new")
    assert (old.feats / "train/feats.ark").read_bytes() == before
    assert (new.feats / "train/feats.ark").read_bytes() != before
    record = load_record(new.feats / "train/records/make_features.json")
    assert "asrdnn.features.filterbank" in record.code.modules


def test_an_edit_trains_again_and_never_goes_on_from_the_last_epoch(work, corpus, package, caplog):
    edit(package, "nnet/costs.py")
    withdraw_outdated(work, None)
    assert not list(work.glob("exp/e/decode_*/per"))
    made.run_stages(corpus, work, *OWN)
    assert "epoch 1/20" in caplog.text
    assert made.due(work) is None


def test_an_experiment_leaves_an_edited_folder_only_if_another_rests_on_it(work, package):
    e, original = Experiment.open(work / "exp/e"), (package / FILTERBANK).read_text()
    edit(package, FILTERBANK)
    assert with_shared_folders(e).feats == e.feats
    shutil.copytree(e.folder, work / "exp/sibling")
    assert with_shared_folders(e).feats != e.feats
    (package / FILTERBANK).write_text(original)
    assert made.due(work, name="sibling") is None
    edit(package, FILTERBANK)
    with pytest.raises(AsrdnnError, match=r"filterbank\.py was edited"):
        made.run_step("decode", e.folder, e.data / "test", work / "out")


def test_a_graph_is_compiled_again_after_an_edit_to_its_builder(work, package, caplog):
    (work / "lm").write_text("\\data\\\nngram 1=3\n\\1-grams:\n-1 <s>\n-1 </s>\n-1 key\n\\end\\\n")
    (work / "lexicon").write_text("key k iy\n")
    model = shutil.copytree(work / "exp/e", work / "own", ignore=shutil.ignore_patterns("records"))
    files = {"lm": work / "lm", "lexicon": work / "lexicon"}

    def compilations():
        caplog.clear()
        Recognizer.load(model).transcribe(made.speak(21)[2], **files)
        made.run_step(
            "make-graph", *(f"--{k}={v}" for k, v in files.items()), model, work / "s/a/graph"
        )
        return caplog.text.count("compiling a graph")

    assert (compilations(), compilations()) == (2, 0)
    edit(package, "search/hclg.py")
    assert compilations() == 2


def git(folder, *arguments):
    identity = ["-c", "user.name=a", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=0"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)
    made.forget_the_release()


@pytest.mark.parametrize("run_between", [True, False])
def test_a_pull_is_an_upgrade_and_a_commit_is_an_edit(
    work, package, tmp_path, program, run_between
):
    program("git")
    clone, upstream = package.parent, tmp_path / "upstream"
    for arguments in (["init"], ["add", "."], ["commit", "-m", "first"], ["clone", ".", upstream]):
        git(clone, *arguments)
    edit(upstream / "asrdnn", FILTERBANK)
    git(upstream, "commit", "-am", "better features")
    git(clone, "pull", upstream)
    if run_between:
        upgrade(work)
    assert made.due(work) is None
    assert folders_shared_with_a_new_experiment(work) == {"data"}
    edit(package, FILTERBANK)
    git(clone, "commit", "-am", "mine")
    assert made.due(work) == 1


def test_a_new_version_is_an_upgrade_and_an_edit_to_its_files_is_not(work, package, monkeypatch):
    edit(package, FILTERBANK)
    digest = base64.urlsafe_b64encode(hashlib.sha256((package / FILTERBANK).read_bytes()).digest())
    (installed := package.with_name("asrdnn-99.dist-info")).mkdir()
    (installed / "RECORD").write_text(f"asrdnn/{FILTERBANK},sha256={digest.decode()[:-1]},1\n")
    monkeypatch.setattr(code, "__version__", "99")
    made.forget_the_release()
    assert made.due(work) is None
    assert folders_shared_with_a_new_experiment(work) == {"data"}
    edit(package, FILTERBANK)
    assert made.due(work) == 1
