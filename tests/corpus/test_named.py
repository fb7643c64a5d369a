import functools
import hashlib
import http.server
import io
import sys
import tarfile
import threading
import zipfile

import made
import pytest

from asrdnn.corpus.named import DOWNLOADS, Download, corpus_folder, obtain_corpus
from asrdnn.errors import AsrdnnError


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Offers a file on loopback as the TIMIT sample."""
    (tmp_path / "site").mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    server = http.server.HTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("NLTK_DATA", raising=False)

    def offer(name, content, served=True):
        if served:
            (tmp_path / "site" / name).write_bytes(content if served is True else served)
        item = Download(
            f"http://127.0.0.1:{server.server_port}/{name}",
            f"sha256:{hashlib.sha256(content).hexdigest()}",
        )
        monkeypatch.setitem(DOWNLOADS, "timit-sample", [item])

    yield offer
    server.shutdown()
    server.server_close()


def zipped(*names):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in names:
            archive.writestr(name, "text")
    return content.getvalue()


def test_a_download_is_unpacked_in_its_own_folder_with_its_licence_shown(serve, tmp_path, caplog):
    serve("timit.zip", zipped("timit/README", "../../escaped"))
    obtain_corpus("timit-sample", tmp_path / "w")
    assert (tmp_path / "w/corpora/timit-sample/timit/README").read_text() == "text"
    assert not list(tmp_path.rglob("escaped"))
    assert "Non-Commercial" in caplog.text


@pytest.mark.parametrize("served", [False, b"other"], ids=["not found", "wrong checksum"])
def test_a_failed_download_says_how_to_supply_the_file_and_that_works(serve, tmp_path, served):
    content = zipped("timit/README")
    serve("timit.zip", content, served)
    with pytest.raises(AsrdnnError, match=r"by hand.*corpora/downloads/timit\.zip"):
        obtain_corpus("timit-sample", tmp_path)
    (tmp_path / "corpora/downloads/timit.zip").write_bytes(content)
    obtain_corpus("timit-sample", tmp_path)
    assert (tmp_path / "corpora/timit-sample/timit/README").exists()


def test_a_tar_that_leads_outside_is_refused(serve, tmp_path):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("../../escaped"))
    serve("a.tar.gz", content.getvalue())
    with pytest.raises(AsrdnnError, match="safely"):
        obtain_corpus("timit-sample", tmp_path / "w")
    assert not list(tmp_path.rglob("escaped"))


def test_nltks_copy_is_used(tmp_path, monkeypatch):
    (tmp_path / "corpora" / "timit").mkdir(parents=True)
    monkeypatch.setenv("NLTK_DATA", str(tmp_path))
    assert corpus_folder("timit-sample", tmp_path / "w") == tmp_path / "corpora" / "timit"


def test_the_demo_is_the_same_each_time_and_passes_timits_checks(tmp_path):
    made.run_stages("demo", tmp_path / "a", last=0)
    again = "from asrdnn.corpus.demo import Path, synthesise_corpus as make; make(Path('b'))"
    made.run([sys.executable, "-c", again], cwd=tmp_path)
    first, second = (
        [p.read_bytes() for p in sorted((tmp_path / work).rglob("SI*"))] for work in "ab"
    )
    assert len(first) == 480
    assert first == second
    said = {
        text.read_text().split(maxsplit=2)[2]: text.with_suffix(".PHN").read_text().split()[2::3]
        for text in (tmp_path / "a").rglob("SI*.TXT")
    }
    assert " ".join(said["one yellow child joined few feathers outside\n"]) == (
        "h# w ah n y eh l ow ch ay l d jh oy n d f y uw f eh dh axr z aw t s ay d h#"
    )


def test_without_its_extra_the_demo_names_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "espeakng_loader", None)
    with pytest.raises(AsrdnnError, match="pip install espeakng-loader"):
        obtain_corpus("demo", tmp_path)
