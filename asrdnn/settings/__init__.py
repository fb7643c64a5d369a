"""What can be set. `declarations` has each setting, and `conf/small.yaml` has its meaning."""

from asrdnn.settings.declarations import (
    AUTO,
    BEAM,
    FEW_EPOCHS,
    AlignSettings,
    AugmentSettings,
    Config,
    DataSettings,
    FeatureSettings,
    FinetuneSettings,
    ModelSettings,
    NormaliseSettings,
    PretrainSettings,
    nested,
)

__all__ = [
    "AUTO",
    "BEAM",
    "FEW_EPOCHS",
    "AlignSettings",
    "AugmentSettings",
    "Config",
    "DataSettings",
    "FeatureSettings",
    "FinetuneSettings",
    "ModelSettings",
    "NormaliseSettings",
    "PretrainSettings",
    "nested",
]
