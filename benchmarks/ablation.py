"""What each part of `adaptive`'s label-free half is worth.

python -m benchmarks.ablation [mechanisms] [models] [--seeds N]

mechanisms  each is switched off in turn
models      z-scores, PCA and Isolation Forest take the autoencoder's place, and all else stays
"""

import os
import sys
from contextlib import ExitStack
from functools import cache
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

from benchmarks import label_free, labelled, streams
from benchmarks.running import run_parts
from streamids.detectors.adaptive import novelty, tuning
from streamids.detectors.adaptive.denoiser import Denoiser
from streamids.detectors.adaptive.detector import Adaptive
from streamids.detectors.adaptive.reservoir import Reservoir
from streamids.detectors.adaptive.scaler import columns_of, on_log_scale
from streamids.detectors.contract import CHUNK, Scores
from streamids.detectors.settings import DetectorSettings
from streamids.features.space import NO_CLASS
from streamids.formats.records import ATTACK, BENIGN, UNKNOWN

# From a cold start: where benign traffic changes or comes late, and where attacks build up.
COLD = ("ctu-normal-42", "iot23-34-1", "ctu-sme-11")
# Chunks between two fits of PCA or the forest to the reservoir.
REFIT = 50


class LabelFree(Adaptive):
    """With no labels the other half changes no score, and leaving it out halves the time to compile."""

    def test(self, state, chunk):
        rows = on_log_scale(self.space, chunk)
        tested = state.novelty.test(self.space, rows)
        score, ready = tested.error / state.novelty.errors.threshold(tuning.DEFAULT_RATE), state.novelty.ready
        return Scores(score, 1.0, (score >= 1) & ready, ~ready, NO_CLASS, False), (rows, tested)

    def train(self, state, chunk, scores, work):
        rows, tested = work
        label = jnp.full(CHUNK, jnp.where(state.priming, BENIGN, UNKNOWN))
        trained = state.novelty.train(self.space, rows._replace(label=label), tested)
        return state._replace(novelty=trained), jnp.zeros(CHUNK, bool)


def tuned(**values):
    return mock.patch.multiple(tuning, **values)


def learning_everything():
    train = novelty.Novelty.train

    def as_benign(self, space, rows, tested):
        trained = train(self, space, rows._replace(label=jnp.full(CHUNK, BENIGN)), tested)
        return trained._replace(mean_residual=train(self, space, rows, tested).mean_residual)

    return mock.patch.object(novelty.Novelty, "train", as_benign)


def without_boost():
    test = novelty.Novelty.test
    return mock.patch.object(
        novelty.Novelty,
        "test",
        lambda self, *given: test(self._replace(mean_residual=0 * self.mean_residual), *given),
    )


def without_client_slots():
    add = Reservoir.add
    return mock.patch.object(
        Reservoir, "add", lambda self, rows, normal, mild, key: add(self, rows, normal, mild & False, key)
    )


def without_indicators():
    return mock.patch.object(novelty, "_indicated", return_value=np.zeros(CHUNK, bool))


def fitted_to_reservoir(fit):
    """`fit` takes the reservoir's scaled rows, and gives a function from inputs to residuals."""
    residual, test, models = Denoiser.residual, novelty.Novelty.test, {}

    def on_host(inputs, kept, offered, seen):
        chunks = int(seen) // CHUNK
        if not models or chunks % REFIT == 0 or (chunks < REFIT and chunks % 5 == 0):
            models["latest"] = fit(np.asarray(kept)[: max(int(offered), CHUNK)])
        return models["latest"](np.asarray(inputs)).astype(np.float32)

    def tested(self, space, rows):
        inputs, kept = (
            self.denoiser.scaler.scale(columns_of(space, part)) for part in (rows, self.reservoir)
        )
        left = jax.pure_callback(on_host, inputs, inputs, kept, self.reservoir.offered, self.seen)
        with mock.patch.object(Denoiser, "restore", return_value=inputs - left):
            weighted = residual(self.denoiser, space, rows)
        with mock.patch.object(Denoiser, "residual", return_value=weighted):
            return test(self, space, rows)

    return mock.patch.object(novelty.Novelty, "test", tested)


def pca(kept):
    """The components that hold 90% of the variance."""
    with np.errstate(all="ignore"):
        model = PCA(0.9, svd_solver="covariance_eigh").fit(kept)
    return lambda inputs: inputs - model.inverse_transform(model.transform(inputs))


def isolation_forest(kept):
    """It gives no residual, so its score sets the length of the row's offset from the mean."""
    model = IsolationForest(n_estimators=50, random_state=0).fit(kept)

    def residual(inputs):
        length = -10 * model.score_samples(inputs)[:, None]
        return length * inputs / np.linalg.norm(inputs, axis=1, keepdims=True).clip(1e-6)

    return residual


MECHANISMS = {
    "as it is": [],
    "no denoising": [tuned(CORRUPTION=0)],
    "no boost": [without_boost()],
    "full reconstruction weight": [tuned(RECONSTRUCTION_WEIGHT=1)],
    "no replay": [tuned(FRESH_SHARE=1)],
    "no long horizon": [tuned(LONG_HORIZON=tuning.HORIZON)],
    "learns anomalies too": [learning_everything()],
    "no drift test": [tuned(DRIFT_LIMIT=2)],
    "no slots for clients": [without_client_slots()],
    "no indicators": [without_indicators(), tuned(INDICATOR_WEIGHT=1)],
}
MODELS = {
    "autoencoder": [],
    "z-scores": [tuned(RECONSTRUCTION_WEIGHT=0)],
    "PCA": [fitted_to_reservoir(pca)],
    "Isolation Forest": [
        fitted_to_reservoir(isolation_forest),
        tuned(RECONSTRUCTION_WEIGHT=1, INDICATOR_WEIGHT=1),
    ],
}


@cache
def prepared(name, start, seed=0):
    whole = streams.load(name)
    if start == "cold":
        return streams.encoded(whole)
    baseline, rest = streams.split(whole)
    return streams.encoded(
        label_free.contaminated(baseline, whole, seed) if start == "dirty" else baseline, rest
    )


def figures(detector_for, name, start, seed):
    """ROC-AUC, recall and false positives, in percent."""
    space, (*baseline, rows) = prepared(name, start, seed if start == "dirty" else 0)
    detector = detector_for(space)
    detector.settings = detector.settings.model_copy(update={"seed": seed})
    state = detector.prime(detector.init(), *baseline) if baseline else detector.init()
    scores = detector.run(state, rows)[1]
    attack, benign = rows.label == ATTACK, rows.label == BENIGN
    if not attack.any():
        return np.nan, np.nan, 100 * scores.anomaly.mean()
    area = roc_auc_score(attack[attack | benign], scores.score[attack | benign])
    return 100 * np.array([area, scores.anomaly[attack].mean(), scores.anomaly[benign].mean()])


def measure(patches, seeds, whole):
    detector_for = cache(lambda space: LabelFree(space, DetectorSettings(inline_labels="none")))

    def over(names, start):
        return np.array([np.mean([figures(detector_for, n, start, s) for s in seeds], axis=0) for n in names])

    with ExitStack() as stack:
        for patch in patches:
            stack.enter_context(patch)
        clean = over(streams.LABEL_FREE, "clean")
        row = dict(zip(streams.LABEL_FREE, clean[:, 0], strict=True))
        row |= dict(zip(("mean AUC", "recall", "false pos."), clean.mean(axis=0), strict=True))
        if whole:
            row["5% attacks"] = over(streams.LABEL_FREE, "dirty")[:, 0].mean()
            row |= dict(
                zip(("cold recall", "cold false pos."), over(COLD, "cold").mean(axis=0)[1:], strict=True)
            )
        row["quiet days"] = over(streams.ATTACK_FREE, "cold")[:, 2].mean()
    print(*(f"{value:.2f}" for value in row.values()), file=sys.stderr, flush=True)
    return row


def mechanisms(seeds):
    rows = [{"": name} | measure(patches, seeds, whole=True) for name, patches in MECHANISMS.items()]
    labelled.show("Each mechanism off in turn, in %", rows)


def models(seeds):
    rows = [{"": name} | measure(patches, seeds, whole=False) for name, patches in MODELS.items()]
    labelled.show("Other models in the autoencoder's place, in %", rows)


if __name__ == "__main__":
    # A kept trace would be that of the code as it is, whatever has been switched off.
    os.environ["STREAMIDS_TRACE_CACHE"] = ""
    run_parts(__doc__, mechanisms, models)
