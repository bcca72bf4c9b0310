"""The half of `adaptive` that needs no labels.

    score = sqrt(error / limit * max(1, boost))
    boost = (|departure|^2 + c) / (|departure - echo|^2 + c)

The error is the autoencoder's. The echo is the mean departure from normal of the last few chunks,
so the boost is large for a record that is odd in the same way as many just before it. In a table,
`landmarks` raises the error further while many of the records that would pass are new in kind.

The model stands still between reviews. At each, a sample of the records since the last one is
judged as a whole, and the model is fitted again once enough of them have been taken as normal.

Known weakness: what is there during warm-up, or arrives slowly enough, is taken as normal.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from streamids.detectors.adaptive import admission
from streamids.detectors.adaptive.landmarks import CROWD, Landmarks, Points
from streamids.detectors.adaptive.limits import limit
from streamids.detectors.adaptive.normality import RATE_FOR_LEARNING, Normality, Trainer
from streamids.detectors.adaptive.sample import RECENT, SIZE, Recent, Sample
from streamids.detectors.adaptive.units import column_owners, to_logs
from streamids.detectors.contract import CHUNK, Explanation
from streamids.detectors.noise import next_key, seed_key
from streamids.detectors.products import row_sums
from streamids.detectors.settings import DetectorSettings
from streamids.features.space import FeatureSpace, Rows
from streamids.formats.records import BENIGN, FLOW

WARM_UP = 1000
# Where most records cannot be learnt, warm-up ends after this many, with what there is.
LONGEST_WARM_UP = 4000
# No model is trusted on fewer records. A shorter baseline only counts towards the warm-up.
FEWEST = 200
# After a cold start, much that is ordinary has yet to be seen: until this age the limits are wider.
YOUTH, YOUTH_MARGIN = 10_000, 1.7
ECHO_RATE = 0.3
# The constant in the boost: this share of the usual departure, and a little for traffic that never varies.
ECHO_DAMPING, LEAST_DAMPING = 0.15, 0.02
# Chunks between reviews: a quarter of the model's age, within these bounds.
SHORTEST_PERIOD, LONGEST_PERIOD = 4, 32
# A fit costs as much as scoring thousands of records, so it waits for this many, unless the mean
# error rises this far.
MOST_UNFITTED, LAGGING = 16_000, 1.15
DRIFT_SHARE = 0.1


class Watch(NamedTuple):
    """What the compiled loop reads and writes."""

    model: Normality
    ready: Any
    echo: Any
    recent: Recent
    period: Any
    elapsed: Any
    key: Any
    landmarks: Landmarks | None


class History(NamedTuple):
    """What only reviews use."""

    sample: Sample
    primed: Any
    seen: Any
    unfitted: Any
    """Records taken as normal since the last fit."""
    accepted_level: Any
    level: Any
    unusual_share: Any
    held: Any


class Novelty:
    def __init__(self, space: FeatureSpace, settings: DetectorSettings) -> None:
        self._space, self._seed = space, settings.seed
        self._trainer = Trainer(space)
        self._false_alarm_rate = settings.adaptive.false_alarm_rate

    def init(self) -> tuple[Watch, History]:
        model, echo = Normality.untrained(self._space, self._seed), np.zeros(self._space.width, np.float32)
        recent, key = Recent.empty(self._space), seed_key(self._seed)
        landmarks = None if self._space.layout == FLOW.name else Landmarks.empty(self._space)
        watch = Watch(model, np.False_, echo, recent, np.int32(2), np.int32(0), key, landmarks)
        zero, one = np.float32(0), np.float32(1)
        return watch, History(Sample.empty(self._space), np.False_, zero, zero, one, one, zero, np.False_)

    def score(self, watch: Watch, chunk: Any) -> tuple[jax.Array, Any]:
        """Return scores whose threshold is 1, and the work that `observe` needs."""
        logs = to_logs(self._space, chunk.numeric)
        errors, departure = watch.model.compare(self._space, logs, chunk.codes)
        error, damping = row_sums(errors), ECHO_DAMPING * watch.model.usual_departure + LEAST_DAMPING
        alone, together = (row_sums(part**2) + damping for part in (departure, departure - watch.echo))
        boosted = error * jnp.maximum(alone / together, 1)
        usual_limit = limit(watch.model.tail, RATE_FOR_LEARNING)
        flagged = boosted >= usual_limit
        if watch.landmarks:
            # Only the part below the limit grows, so that a crowd alone gives no flood's score.
            boosted += (watch.landmarks.boost() - 1) * jnp.minimum(boosted, usual_limit)
        score = jnp.sqrt(boosted / limit(watch.model.tail, self._false_alarm_rate))
        return score, (logs, error, boosted, departure, flagged)

    def observe(self, watch: Watch, chunk: Any, work: Any, label: jax.Array, excused: jax.Array) -> Watch:
        """`excused` are the rows whose scores were lowered by labels on others like them."""
        logs, error, boosted, departure, flagged = work
        surprise = jnp.sqrt(boosted / limit(watch.model.tail, RATE_FOR_LEARNING)) * watch.ready
        telltale, level = admission.has_telltale(self._space, chunk.numeric), error / watch.model.usual_error
        seen = Recent(logs, chunk.codes, chunk.hosts, label, telltale, level, surprise)
        mean = (label != BENIGN).astype(jnp.float32) @ departure / CHUNK
        echo = watch.echo + ECHO_RATE * (mean - watch.echo)
        if watch.landmarks:
            points, benign = Points.of(self._space, logs, chunk.codes), (label == BENIGN) | excused
            landmarks = watch.landmarks.observe(watch.model.units, points, benign, flagged, watch.key)
            watch = watch._replace(landmarks=landmarks)
        return watch._replace(
            recent=watch.recent.write(
                seen, watch.elapsed * jnp.minimum(RECENT // watch.period, CHUNK), watch.key
            ),
            echo=echo * watch.ready,
            elapsed=watch.elapsed + 1,
            key=next_key(watch.key),
        )

    def rows_until_review(self, watch: Watch) -> int:
        return (int(watch.period) - int(watch.elapsed)) * CHUNK

    def review(self, watch: Watch, history: History) -> tuple[Watch, History]:
        period = int(watch.period)
        kept = period * min(RECENT // period, CHUNK)
        recent = Recent._make(np.asarray(column)[:kept] for column in watch.recent)
        decision = admission.decide(
            recent,
            np.asarray(history.sample.clients),
            float(history.accepted_level),
            period * CHUNK,
            young=_is_young(history),
            strangers=_strangers(watch),
        )
        admitted = [column[decision.admitted] for column in (recent.logs, recent.codes, recent.hosts[:, 0])]
        weight = period * CHUNK / kept
        sample = history.sample.add(admitted, weight, np.random.default_rng(int(watch.key)))
        history = history._replace(
            sample=sample,
            seen=np.float32(history.seen + period * CHUNK),
            unfitted=np.float32(history.unfitted + weight * decision.admitted.sum()),
            accepted_level=np.float32(decision.accepted_level),
            level=np.float32(decision.level if watch.ready else 1),
            unusual_share=np.float32(np.mean(recent.surprise >= 1)),
            held=np.bool_(decision.held),
        )
        stale = history.unfitted >= min(sample.stands_for / 6, MOST_UNFITTED)
        lagging = decision.level >= LAGGING and not decision.held
        if (decision.admitted.any() and (stale or lagging)) or (not watch.ready and _progress(history) >= 1):
            return self._refit(watch, history, Points.of(self._space, *admitted[:2]))
        return _next_period(watch, history), history

    def prime(self, baseline: Rows) -> tuple[Watch, History]:
        watch, history = self.init()
        random = np.random.default_rng(self._seed)
        rows = baseline.take(random.permutation(baseline.size)[:SIZE])
        logs = np.asarray(to_logs(self._space, jnp.asarray(rows.numeric)))
        sample = history.sample.add(
            (logs, rows.codes, rows.hosts[:, 0]), baseline.size / max(rows.size, 1), random
        )
        history = history._replace(sample=sample, primed=np.bool_(baseline.size >= FEWEST))
        return (
            self._refit(watch, history, Points.of(self._space, logs, rows.codes))
            if rows.size
            else (watch, history)
        )

    def explain(self, watch: Watch, chunk: Any) -> Explanation:
        return watch.model.explain(self._space, to_logs(self._space, chunk.numeric), chunk.codes)

    def status(self, watch: Watch, history: History) -> dict[str, Any]:
        strangers = _strangers(watch)
        drift = bool(
            history.level >= admission.ABRUPT or history.unusual_share >= DRIFT_SHARE or strangers > CROWD
        )
        names = self._space.numeric + self._space.categorical
        shifts = np.bincount(column_owners(self._space), np.asarray(watch.echo) ** 2)
        return {
            "warm_up": 1.0 if watch.ready else min(_progress(history, int(watch.elapsed) * CHUNK), 0.99),
            "drift": drift,
            "drift_level": round(float(history.level), 2),
            "drift_features": [names[place] for place in np.argsort(-shifts)[:3]] if drift else [],
            "learning_held": bool(history.held),
        } | ({"strangers": round(strangers, 2)} if watch.landmarks else {})

    def _refit(self, watch: Watch, history: History, latest: Points) -> tuple[Watch, History]:
        margin = YOUTH_MARGIN if _is_young(history) else 1
        model = self._trainer.fit(
            watch.model, history.sample, watch.key, afresh=not watch.ready, margin=margin
        )
        watch = watch._replace(model=model, ready=np.bool_(_progress(history) >= 1))
        if watch.landmarks and not _is_young(history):
            sample, random = history.sample, np.random.default_rng(int(watch.key))
            normal = Points.of(self._space, sample.logs, sample.codes).take(slice(int(sample.size)))
            watch = watch._replace(landmarks=watch.landmarks.extend(model, normal, latest, random))
        return _next_period(watch, history), history._replace(unfitted=np.float32(0))


def _progress(history: History, unreviewed: int = 0) -> float:
    size = int(history.sample.size)
    at_the_latest = min(float(history.seen) / LONGEST_WARM_UP, size / FEWEST)
    return max(float(history.primed), (size + unreviewed) / WARM_UP, at_the_latest)


def _strangers(watch: Watch) -> float:
    return float(watch.landmarks.strangers) if watch.landmarks else 0


def _is_young(history: History) -> bool:
    return not history.primed and history.sample.stands_for < YOUTH


def _next_period(watch: Watch, history: History) -> Watch:
    period = np.clip(history.sample.stands_for // (4 * CHUNK), SHORTEST_PERIOD, LONGEST_PERIOD)
    return watch._replace(period=np.int32(period), elapsed=np.int32(0))
