"""The `encoder` section: a pretrained speech encoder as the front end."""

from typing import Annotated

from pydantic import Field

from asrdnn.settings.fields import Listed, OrUnset, Section


class EncoderSettings(Section):
    name: OrUnset[str] = None
    for_english: OrUnset[str] = None
    layers: Listed[Annotated[int, Field(ge=1)]] = ()
    tuned: int = Field(default=0, ge=0)
    speeds: Listed[Annotated[float, Field(ge=0.5, le=2)]] = ()
    context: OrUnset[Annotated[int, Field(ge=0, le=50)]] = None
