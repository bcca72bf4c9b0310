"""The paper's grid search over hidden width and dropout, with every candidate trained in one `vmap`.

A candidate is the online autoencoder with those two settings: the same weights to begin with, the
same running scaler, and one update per chunk of benign records.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise, product
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from streamids.detectors import autoencoder
from streamids.detectors.autoencoder import Layer, Network
from streamids.detectors.chunk_loop import chunked
from streamids.detectors.contract import CHUNK
from streamids.detectors.noise import next_key, seed_key
from streamids.detectors.scaling import MinMax
from streamids.detectors.settings import DetectorSettings
from streamids.errors import StreamidsError
from streamids.features.encoder import Encoder
from streamids.features.settings import FeatureSettings
from streamids.features.space import FeatureSpace, Rows
from streamids.formats.records import ATTACK, BENIGN, UNKNOWN, Parsed
from streamids.metrics.measures import exact_auc

# With this bias a unit gives exactly 0 under sigmoid and ReLU, so it neither speaks nor learns.
_SILENT = -1e4


class Candidate(NamedTuple):
    hidden_width: float
    dropout: float
    roc_auc: float


def labelled_rows(
    train: Iterable[Parsed], test: Iterable[Parsed], settings: FeatureSettings
) -> tuple[FeatureSpace, Rows, Rows]:
    """The training rows that are not labelled as attacks, and the test rows that have a label."""
    encoder: Encoder | None = None
    parts: tuple[list[Rows], list[Rows]] = [], []
    for kept, batches, unwanted in zip(parts, (train, test), (ATTACK, UNKNOWN), strict=True):
        for records in (records for parsed in batches for records in parsed.records):
            encoder = encoder or Encoder(records.layout, settings)
            if records.layout.name != encoder.space.layout:
                raise StreamidsError(
                    f"the files hold both {encoder.space.layout} and {records.layout.name} records; "
                    "a search takes one kind"
                )
            rows = encoder.encode(records.frame)
            kept.append(rows.take(rows.label != unwanted))
    if encoder is None or sum(rows.size for rows in parts[0]) < CHUNK:
        raise StreamidsError(f"the training files need at least {CHUNK} records that are not attacks")
    normal, tested = (
        Rows._make(map(np.concatenate, zip(Rows.blank(encoder.space), *kept, strict=True))) for kept in parts
    )
    if BENIGN not in tested.label or ATTACK not in tested.label:
        raise StreamidsError("ROC-AUC needs records labelled benign and records labelled attack to test on")
    return encoder.space, normal, tested


def grid_search(
    space: FeatureSpace,
    normal: Rows,
    test: Rows,
    widths: Sequence[float],
    dropouts: Sequence[float],
    settings: DetectorSettings,
    epochs: int = 1,
) -> list[Candidate]:
    options, grid = settings.autoencoder, list(product(widths, dropouts))

    def sizes(factor: float) -> list[int]:
        return [
            space.width,
            *autoencoder.hidden_widths(space.width, factor, options.hidden_layers),
            space.width,
        ]

    def inputs(scaler: MinMax, chunk: Any) -> jax.Array:
        return jnp.hstack([scaler.scale(chunk.numeric), autoencoder.one_hot(chunk.codes, space.slots)])

    def learn(carry: Any, chunk: Any) -> tuple[Any, None]:
        networks, squares, scaler, key = carry
        everyone = jnp.ones(CHUNK, bool)
        scaler = scaler.widen(chunk.numeric, everyone)

        def update(network: Network, squares: Network, dropout: jax.Array) -> tuple[Network, Network]:
            gradients = jax.grad(autoencoder.training_loss)(
                network, inputs(scaler, chunk), everyone, key, dropout, options.corruption
            )
            return autoencoder.adagrad(network, squares, gradients, options.learning_rate)

        networks, squares = jax.vmap(update)(networks, squares, jnp.array([dropout for _, dropout in grid]))
        return (networks, squares, scaler, next_key(key)), None

    @jax.jit
    def errors(networks: Network, training: Any, testing: Any) -> jax.Array:
        start = (
            networks,
            jax.tree.map(jnp.zeros_like, networks),
            MinMax.empty(len(space.numeric)),
            seed_key(settings.seed),
        )
        networks, _, scaler, _ = lax.fori_loop(
            0, epochs, lambda _, carry: lax.scan(learn, carry, training)[0], start
        )

        def score(chunk: Any) -> jax.Array:
            given = inputs(scaler, chunk)
            return jnp.mean(
                (jax.vmap(autoencoder.reconstruct, (0, None))(networks, given) - given) ** 2, axis=2
            )

        return lax.map(score, testing).swapaxes(0, 1).reshape(len(grid), -1)

    networks = [
        _padded(autoencoder.init_network(sizes(w), settings.seed), sizes(max(widths))) for w, _ in grid
    ]
    whole = normal.size // CHUNK
    scores = errors(
        jax.tree.map(lambda *leaves: np.stack(leaves), *networks),
        chunked(normal.take(slice(whole * CHUNK)), whole),
        chunked(test, -(-test.size // CHUNK)),
    )
    areas = exact_auc(np.asarray(scores)[:, : test.size], test.label == BENIGN, test.label == ATTACK)
    return [Candidate(*pair, area) for pair, area in zip(grid, areas.tolist(), strict=True)]


def _padded(network: Network, sizes: list[int]) -> Network:
    """Widen with silent units, since `vmap` needs one shape."""
    return tuple(
        Layer(
            np.pad(weights, ((0, fan_in - len(weights)), (0, fan_out - len(bias)))),
            np.pad(bias, (0, fan_out - len(bias)), constant_values=_SILENT),
        )
        for (weights, bias), (fan_in, fan_out) in zip(network, pairwise(sizes), strict=True)
    )
