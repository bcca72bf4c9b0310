"""Which detector runs, and how."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from streamids.detectors.adaptive.settings import AdaptiveSettings
from streamids.detectors.birch.settings import BirchSettings
from streamids.detectors.registry import DETECTORS, known_detector
from streamids.settings import Settings


def _symmetric(layers: int) -> int:
    if layers not in (1, 3, 5):
        raise ValueError("must be 1, 3 or 5")
    return layers


class AutoencoderSettings(Settings):
    hidden_layers: Annotated[int, AfterValidator(_symmetric)] = Field(
        1, description="ae-*: hidden layers (1, 3 or 5)."
    )
    hidden_width: float = Field(0.6, gt=0, le=32, description="ae-*: hidden width as a share of the input's.")
    dropout: float = Field(0.1, ge=0, lt=1, description="ae-*: dropout on hidden layers.")
    corruption: float = Field(0.0, ge=0, lt=1, description="ae-*: share of inputs zeroed in training.")
    learning_rate: float = Field(0.01, gt=0, le=10, description="ae-*: Adagrad's learning rate.")
    pretrain: int = Field(200, ge=1, le=10**9, description="ae-*: normal records before the first alert.")
    beta: float = Field(1.18, gt=0, le=1000, description="ae-*: factor on the threshold.")


class DetectorSettings(Settings):
    detector: Annotated[str, AfterValidator(known_detector)] = Field(
        "adaptive", description=f"One of: {', '.join(DETECTORS)}."
    )
    seed: int = Field(0, ge=0, lt=2**31, description="Seed of every random choice.")
    label_budget: float = Field(
        0.01, ge=0, le=1, description="Largest share of flows whose labels the detector asks for."
    )
    inline_labels: Literal["all", "requested", "none"] = Field(
        "all", description="Which of the labels that come with the records the detector learns from."
    )
    autoencoder: AutoencoderSettings = Field(default_factory=AutoencoderSettings)
    adaptive: AdaptiveSettings = Field(default_factory=AdaptiveSettings)
    birch: BirchSettings = Field(default_factory=BirchSettings)
