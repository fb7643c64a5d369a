"""Phone recognition, from a corpus to a PER. The public names are those in `__all__`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from asrdnn.errors import AsrdnnError

if TYPE_CHECKING:
    from asrdnn.recognition.recognizer import Recognizer, Transcription
    from asrdnn.transcripts.transcription import Segment

__version__ = "0.2.0"
__all__ = ["AsrdnnError", "Recognizer", "Segment", "Transcription"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `--help` does not wait for torch.
    if name in __all__:
        return getattr(import_module("asrdnn.recognition.recognizer"), name)
    raise AttributeError(f"module 'asrdnn' has no attribute {name!r}")
