"""The half of `adaptive` that needs no labels."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from streamids.detectors.adaptive import denoiser
from streamids.detectors.adaptive.sample import HORIZON, SIZE, Sample
from streamids.detectors.adaptive.standardise import compress
from streamids.detectors.adaptive.units import Units
from streamids.detectors.autoencoder import Network
from streamids.detectors.contract import CHUNK, Explanation
from streamids.detectors.noise import next_key, seed_key, uniform
from streamids.detectors.settings import DetectorSettings
from streamids.features.space import FeatureSpace, Rows
from streamids.formats.records import ATTACK, BENIGN


class NoveltyState(NamedTuple):
    units: Units
    reference: Network
    follower: Network
    sample: Sample
    limit: Any
    typical: Any
    echo: Any
    seen: Any
    due: Any
    ready: Any
    key: Any


class Novelty:
    def __init__(self, space: FeatureSpace, settings: DetectorSettings) -> None:
        self.space, self.settings = space, settings
        self._fit = jax.jit(self._fitted)
        self._sample_errors = jax.jit(lambda s: self._errors(s, s.sample.values, s.sample.codes)[0])

    def init(self) -> NoveltyState:
        network = denoiser.untrained(self.space.width, self.settings.seed)
        return NoveltyState(
            Units.blank(self.space.width), network, jax.tree.map(np.copy, network), Sample.empty(self.space),
            np.float32(1e4), np.float32(1), np.zeros(self.space.width, np.float32), np.int32(0), np.int32(CHUNK),
            np.False_, seed_key(self.settings.seed),
        )  # fmt: skip

    def score(self, state: NoveltyState, chunk: Any) -> tuple[jax.Array, Any]:
        values = compress(chunk.numeric)
        error, residual = self._errors(state, values, chunk.codes)
        apart = jnp.sum((residual - state.echo) ** 2, axis=1)
        boost = (jnp.sum(residual**2, axis=1) + state.typical) / (apart + state.typical)
        return jnp.sqrt(error / state.limit * jnp.maximum(boost, 1)), (values, residual)

    def observe(self, state: NoveltyState, chunk: Any, work: Any, label: Any, anomaly: Any) -> NoveltyState:
        values, residual = work
        normal = (label == BENIGN) | ((label != ATTACK) & ~anomaly)
        return state._replace(
            sample=state.sample.offer(values, chunk.codes, normal, state.key),
            echo=state.echo + 0.3 * (residual.mean(axis=0) - state.echo),
            seen=jnp.minimum(state.seen + CHUNK, 2**30),
            due=state.due - CHUNK,
            key=next_key(state.key),
        )

    def prime(self, state: NoveltyState, baseline: Rows) -> NoveltyState:
        rows = baseline.take(np.random.default_rng(self.settings.seed).permutation(baseline.size)[:SIZE])
        sample = Sample.empty(self.space)
        sample.values[: rows.size], sample.codes[: rows.size] = (
            compress(jnp.asarray(rows.numeric)),
            rows.codes,
        )
        sample = sample._replace(offered=np.int32(min(baseline.size, HORIZON)))
        state = self.review(state._replace(sample=sample, ready=np.False_, seen=np.int32(baseline.size)))
        return state._replace(ready=np.True_)

    def review(self, state: NoveltyState) -> NoveltyState:
        size = state.sample.size
        state = state._replace(due=np.int32(np.clip(int(state.seen) // 8 // CHUNK, 1, 32) * CHUNK))
        if not size:
            return state
        if state.ready:
            return state._replace(follower=self._fit(state, state.follower, np.int32(24), np.float32(0.005)))
        values, codes = (np.asarray(column)[:size] for column in state.sample[:2])
        state = state._replace(units=Units.measure(values, codes, self.space.slots))
        network = self._fit(state, state.reference, np.int32(300), np.float32(0.01))
        state = state._replace(reference=network, follower=jax.tree.map(np.array, network))
        errors = np.asarray(self._sample_errors(state))[:size]
        return state._replace(
            limit=np.float32(1.5 * np.quantile(errors, 1 - self.settings.adaptive.false_alarm_rate) + 0.1),
            typical=np.float32(errors.mean() + 0.05),
            echo=np.zeros(self.space.width, np.float32),
            ready=np.bool_(size >= 1000),
        )

    def explain(self, state: NoveltyState, chunk: Any) -> Explanation:
        inputs, known = state.units.encode(compress(chunk.numeric), chunk.codes, self.space.slots)
        restored = denoiser.restore(state.reference, inputs)
        edges = np.cumsum((len(self.space.numeric), *self.space.slots))[:-1]
        own, *categories = jnp.split(((inputs - restored) * known) ** 2, edges, axis=1)
        values, *chances = jnp.split(state.units.decode(restored, len(self.space.numeric)), edges, axis=1)
        share: Any = jnp.column_stack([own, *(errors.sum(axis=1) for errors in categories)])
        numbers = jnp.sign(values) * jnp.expm1(jnp.minimum(jnp.abs(values), 35))
        expected: Any = jnp.column_stack([numbers, *(chance.argmax(axis=1) for chance in chances)])
        return Explanation(share, expected)

    def status(self, state: NoveltyState) -> dict[str, Any]:
        return {"warm_up": 1.0 if state.ready else min(state.sample.size / 1000, 0.99), "drift": False}

    def _errors(self, state: NoveltyState, values: Any, codes: Any) -> tuple[jax.Array, jax.Array]:
        inputs, known = state.units.encode(values, codes, self.space.slots)
        slow, fast = (
            (inputs - denoiser.restore(net, inputs)) * known for net in (state.reference, state.follower)
        )
        return jnp.sum(0.5 * (slow**2 + fast**2) + 0.05 * inputs**2, axis=1), slow

    def _fitted(self, state: NoveltyState, network: Network, steps: Any, rate: Any) -> Network:
        def draw(key: jax.Array) -> tuple[jax.Array, jax.Array]:
            rows = (uniform(key, (64,)) * jnp.minimum(state.sample.offered, SIZE)).astype(jnp.int32)
            return state.units.encode(state.sample.values[rows], state.sample.codes[rows], self.space.slots)

        return denoiser.fit(network, draw, steps, rate, state.key)
