"""A corpus's faults, gathered so that the user does not mend them one run at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from asrdnn.atomic import write_bytes
from asrdnn.errors import AsrdnnError
from asrdnn.progress import counted

_SHOWN_OF_EACH_KIND = 3


class Faults:
    """Messages by their kind, which is a plural such as "recordings without a transcript"."""

    def __init__(self) -> None:
        self._kinds: dict[str, dict[str, None]] = {}

    def __bool__(self) -> bool:
        return bool(self._kinds)

    def add(self, kind: str, message: str) -> None:
        self._kinds.setdefault(kind, {})[message] = None

    def extend(self, other: "Faults") -> None:
        for kind, messages in other._kinds.items():
            self._kinds.setdefault(kind, {}).update(messages)

    @contextmanager
    def noting(self, kind: str) -> Iterator[None]:
        """An error ends the block, and is kept."""
        try:
            yield
        except AsrdnnError as error:
            self.add(kind, str(error))

    def messages(self) -> list[str]:
        return [message for messages in self._kinds.values() for message in messages]

    def raise_summary(self, full_list: Path | None = None) -> None:
        """If there is any fault, show a few of each kind and write them all to `full_list`."""
        if not self:
            return
        heading = f"the corpus has {counted(len(self.messages()), 'fault')}"
        if full_list:
            write_bytes(full_list, f"{self._text(None)}\n".encode(errors="backslashreplace"))
            heading += f", listed in {full_list}"
        raise AsrdnnError(f"{heading}\n{self._text(_SHOWN_OF_EACH_KIND)}")

    def _text(self, most: int | None) -> str:
        lines = []
        for kind, messages in self._kinds.items():
            shown = list(messages)[:most]
            lines += [f"{kind}: {len(messages)}", *(f"  {message}" for message in shown)]
            if len(messages) > len(shown):
                lines.append(f"  ... and {len(messages) - len(shown)} more")
        return "\n".join(lines)
