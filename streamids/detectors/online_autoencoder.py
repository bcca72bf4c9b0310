"""The published online autoencoder: `ae-nat`, `ae-natd` and `ae-sat`.

Each chunk is tested, then gives one update on its normal records. A record is an anomaly if its
mean squared reconstruction error is at least the threshold times beta.

Known weakness: it learns only from records labelled normal, for as long as it runs.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from streamids.detectors import autoencoder, thresholds
from streamids.detectors.autoencoder import Network
from streamids.detectors.chunk_loop import JittedDetector
from streamids.detectors.contract import CHUNK, FREE_LABELS, Explanation, Scores
from streamids.detectors.noise import next_key, seed_key
from streamids.detectors.products import row_sums
from streamids.detectors.scaling import MinMax
from streamids.features.space import NO_CLASS, Rows
from streamids.formats.records import ATTACK, BENIGN, UNKNOWN

# Counters stop here, short of overflow; only their early values matter.
_COUNT_LIMIT = 2**30
# After this many records in a row with no label, the detector says that it needs them.
_PATIENCE = 1000


class AutoencoderState(NamedTuple):
    network: Network
    squares: Network
    scaler: MinMax
    threshold: Any
    key: Any
    seen: Any
    normals: Any
    unlabelled_run: Any
    label_credit: Any


class OnlineAutoencoder(JittedDetector[AutoencoderState]):
    rule: Callable[..., jax.Array]

    def init(self) -> AutoencoderState:
        options, width = self.settings.autoencoder, self.space.width
        hidden = autoencoder.hidden_widths(width, options.hidden_width, options.hidden_layers)
        network = autoencoder.init_network([width, *hidden, width], self.settings.seed)
        return AutoencoderState(
            network=network,
            squares=jax.tree.map(np.zeros_like, network),
            scaler=MinMax.empty(len(self.space.numeric)),
            threshold=np.float32(0),
            key=seed_key(self.settings.seed),
            seen=np.int32(0),
            normals=np.int32(0),
            unlabelled_run=np.int32(0),
            label_credit=np.float32(0),
        )

    def test(self, state: AutoencoderState, chunk: Any) -> tuple[Any, None]:
        errors = self._errors(state.network, self._inputs(state.scaler, chunk))
        limit = state.threshold * self.settings.autoencoder.beta
        warming_up = state.normals < self.settings.autoencoder.pretrain
        fields: Any = errors, limit, (errors >= limit) & ~warming_up, warming_up, NO_CLASS, False
        return Scores(*fields), None

    def train(
        self, state: AutoencoderState, chunk: Any, scores: Any, work: None
    ) -> tuple[AutoencoderState, jax.Array]:
        # With no measure of doubt, it spends its label budget on evenly spaced records.
        credit = state.label_credit + self.settings.label_budget * jnp.arange(CHUNK + 1)
        requested = jnp.diff(jnp.floor(credit)) > 0
        label = chunk.label
        if self.settings.inline_labels == "requested":
            label = jnp.where(requested | (state.seen < FREE_LABELS), label, UNKNOWN)
        state = self._learn(state, chunk, label, scores.score)
        unlabelled_run = jnp.minimum(state.unlabelled_run + CHUNK, _COUNT_LIMIT)
        return state._replace(
            seen=jnp.minimum(state.seen + CHUNK, _COUNT_LIMIT),
            unlabelled_run=jnp.where(jnp.any(label != UNKNOWN), 0, unlabelled_run),
            label_credit=credit[-1] % 1,
        ), requested

    def prime(self, state: AutoencoderState, baseline: Rows) -> AutoencoderState:
        return self.teach(state, baseline._replace(label=np.full(baseline.size, BENIGN, np.int8)), ())

    def teach(
        self, state: AutoencoderState, examples: Rows, keys: Sequence[int], flagged: Sequence[bool] = ()
    ) -> AutoencoderState:
        """The method keeps no examples, so a correction is one more update and undoes nothing."""
        padded = examples.followed_by(Rows.blank(self.space, -examples.size % CHUNK))
        seen, credit = np.array(state.seen), np.array(state.label_credit)
        for start in range(0, padded.size, CHUNK):
            # Labels at the start of a stream are free, whatever the budget.
            state, _ = self.run(state._replace(seen=np.int32(0)), padded.take(slice(start, start + CHUNK)))
        return state._replace(seen=seen, label_credit=credit)

    def explain(self, state: AutoencoderState, rows: Rows) -> Explanation:
        return self.in_chunks(self._explain, state, rows)

    def status(self, state: AutoencoderState) -> dict[str, Any]:
        return {
            "warm_up": min(1.0, int(state.normals) / self.settings.autoencoder.pretrain),
            "needs_labels": int(state.unlabelled_run) >= min(_PATIENCE, max(int(state.seen), 1)),
        }

    def _learn(self, state: AutoencoderState, chunk: Any, label: jax.Array, errors: jax.Array) -> Any:
        options = self.settings.autoencoder
        normal = label == BENIGN

        def update(state: AutoencoderState) -> AutoencoderState:
            scaler = state.scaler.widen(chunk.numeric, normal)
            gradients = jax.grad(autoencoder.training_loss)(
                state.network,
                self._inputs(scaler, chunk),
                normal,
                state.key,
                options.dropout,
                options.corruption,
            )
            network, squares = autoencoder.adagrad(
                state.network, state.squares, gradients, options.learning_rate
            )
            return state._replace(
                network=network,
                squares=squares,
                scaler=scaler,
                key=next_key(state.key),
                normals=jnp.minimum(state.normals + normal.sum(), _COUNT_LIMIT),
            )

        tested = thresholds.Tested(errors, normal, label == ATTACK, options.beta)
        threshold = type(self).rule(state.threshold, tested)
        # A chunk with no labels says nothing: NATD must not decay until everything is an anomaly.
        state = state._replace(threshold=jnp.where(jnp.any(label != UNKNOWN), threshold, state.threshold))
        return lax.cond(normal.any(), update, lambda state: state, state)

    def _inputs(self, scaler: MinMax, chunk: Any) -> jax.Array:
        return jnp.hstack([scaler.scale(chunk.numeric), autoencoder.one_hot(chunk.codes, self.space.slots)])

    @staticmethod
    def _errors(network: Network, inputs: jax.Array) -> jax.Array:
        return row_sums((autoencoder.reconstruct(network, inputs) - inputs) ** 2) / inputs.shape[1]

    def _explain(self, state: AutoencoderState, chunk: Any) -> Explanation:
        inputs = self._inputs(state.scaler, chunk)
        rebuilt = autoencoder.reconstruct(state.network, inputs)
        edges = np.cumsum((len(self.space.numeric), *self.space.slots))[:-1]
        numeric_errors, *category_errors = jnp.split((rebuilt - inputs) ** 2, edges, axis=1)
        numbers, *categories = jnp.split(rebuilt, edges, axis=1)
        share: Any = jnp.column_stack([numeric_errors, *(errors.sum(axis=1) for errors in category_errors)])
        expected: Any = jnp.column_stack(
            [state.scaler.unscale(numbers), *(c.argmax(axis=1) for c in categories)]
        )
        return Explanation(share, expected)


class NatAutoencoder(OnlineAutoencoder):
    rule = thresholds.nat


class NatdAutoencoder(OnlineAutoencoder):
    rule = thresholds.natd


class SatAutoencoder(OnlineAutoencoder):
    rule = thresholds.sat
