import annotated
import pytest


@pytest.fixture
def prepare(tmp_path):
    """Adds these files to the test's corpus, and runs stage 0 on it."""

    def run(files, *overrides, **options):
        return annotated.Prepared(annotated.write(tmp_path / "mine", files), *overrides, **options)

    return run
