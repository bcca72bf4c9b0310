"""Every number that was set by hand in `adaptive`. `python -m benchmarks.ablation` shows what they are worth.

Sizes are part of the stored state, so changing one needs a migration.
"""

from typing import Final

# The scaler and the autoencoder

LEAST_DEVIATION: Final[float] = 0.2
"""On the log scale, so a feature that has never moved is measured as if it varied by about a fifth."""
HIDDEN: Final[int] = 32
CORRUPTION: Final[float] = 0.25
"""The share of inputs that are hidden in training."""
LEARNING_RATE: Final[float] = 0.005
EPSILON: Final[float] = 0.01
"""Adam's. With the usual tiny one, a single rare record moves its weights as far as thousands would."""
BATCH: Final[int] = 32
FRESH_SHARE: Final[float] = 0.25
"""Of a batch, from the chunk just tested. The rest is replayed."""
FIRST_STEPS: Final[int] = 30
"""Steps per chunk for a network that has only just begun."""
RECONSTRUCTION_WEIGHT: Final[float] = 0.83
"""Below 1, so that what is far from the mean still scores a little if it has been learnt."""
INDICATOR_WEIGHT: Final[float] = 1.5
SMOOTHING: Final[float] = 0.2
"""A chunk's weight in the moving averages of the residual and of the drift test."""

# What is learnt. Ages and horizons count records.

WARM_UP: Final[int] = 1000
FEWEST: Final[int] = 200
"""No model is trusted that has learnt fewer."""
YOUTH: Final[int] = 10_000
HORIZON: Final[int] = 20_000
"""Of the scaler, the threshold and half of the reservoir."""
LONG_HORIZON: Final[int] = 1_000_000
"""Of the other half, which keeps the night's traffic through the day."""
RESERVOIR: Final[int] = 2048
MILD: Final[float] = 2.5
"""An anomaly up to this score may be harmless change. Above it, only a label gets it learnt."""
DRIFT_LIMIT: Final[float] = 0.17
"""The share of records in the tail, where TAIL is expected, at which the drift test fires."""

# The threshold

DEFAULT_RATE: Final[float] = 0.001
"""The default false-alarm rate. Whichever the user sets, this one decides what is learnt."""
TAIL: Final[float] = 0.1
FAR_TAIL: Final[float] = 0.02
LEAST_THRESHOLD: Final[float] = 0.7
"""Where nothing has ever varied, a small move must still pass."""
FORGETTING: Final[float] = 3.0
"""Until HORIZON, the histogram covers the latest third of the records, as the model was worse before."""

# Labels. Distances are squared, in the scaler's units.

CLASSIFIER_HIDDEN: Final[int] = 64
MOMENTUM: Final[float] = 0.5
"""The classifier's. It is low because, when a new attack begins, the first few steps count."""
HARD_LOSS: Final[float] = 0.3
"""An example with a larger loss is a mistake, or nearly one."""
STEPS_IF_HARD: Final[int] = 8
MEMORY: Final[int] = 1024
KEPT_HARD: Final[int] = 16
KEPT_EASY: Final[int] = 4
"""About this many of a chunk's hard and easy examples enter the memory."""
ENOUGH_ORDINARY: Final[int] = 20
"""Analysts label alerts. The classifier has no say until it also has this many ordinary examples."""
RADIUS: Final[float] = 9.0
"""Around each example, within which the classifier has its say."""
PINNED: Final[int] = 512
LEAST_REACH: Final[float] = 0.8
WIDE_REACH: Final[float] = 0.35
"""A pinned example reaches further by this share of its distance from the mean: far rows vary more."""
SEVERAL_HOSTS: Final[int] = 3
"""An alert's label is not tied to the host at one end if its samples have this many there."""
SAVED_CHUNKS: Final[int] = 50
"""Unspent label budget is saved, up to this many chunks' worth, for when traffic changes."""
BURST_CHUNKS: Final[int] = 4
"""The most that one chunk may spend, since its uncertain records tend to be alike."""
WORTH_ASKING: Final[float] = 0.2
"""The bar for a request when no budget is saved, and what novelty and dispute add to uncertainty."""
