"""The `data` section: how a corpus is read and split."""

from typing import Literal

from asrdnn.settings.fields import Listed, OrUnset, Section

PATH_KEYS = ("data.lexicon",)  # every setting here that names a file


class DataSettings(Section):
    dev_speakers: Listed[str]
    test_speakers: Listed[str]
    lexicon: OrUnset[str]
    scoring: Literal["auto", "timit", "plain"]
    allow_pipes: bool
