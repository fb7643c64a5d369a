"""Names as the ids of a table, which hold no space."""

import re
import unicodedata
from collections.abc import Iterable
from urllib.parse import quote


def as_id(name: str) -> str:
    return re.sub(r"\s+", "_", unicodedata.normalize("NFC", name))


def table_ids(names: Iterable[str]) -> dict[str, str]:
    """For each name a different id, which has no space and does not begin a CTM's comment."""
    names = list(names)
    ids = {name: name for name in names if as_id(name) == name and not name.startswith(";;")}
    taken = set(ids)
    for name in names:
        if name not in ids:
            key = as_id(name)
            if key in taken or key.startswith(";;"):
                key = "".join(quote(c) if c.isspace() or c == ";" else c for c in name)
            while key in taken:
                key += "_"
            ids[name] = key
            taken.add(key)
    return ids
