"""Detectors by name. They are imported on use, so that listing them does not load JAX."""

DETECTORS = {
    "adaptive": "streamids.detectors.adaptive.detector:Adaptive",
    "ae-sat": "streamids.detectors.online_autoencoder:SatAutoencoder",
    "ae-natd": "streamids.detectors.online_autoencoder:NatdAutoencoder",
    "ae-nat": "streamids.detectors.online_autoencoder:NatAutoencoder",
    "birch-svm": "streamids.detectors.birch.svm:BirchSvm",
    "birch-ocsvm": "streamids.detectors.birch.one_class:BirchOneClass",
    "naive-bayes": "streamids.detectors.river_baselines:NaiveBayes",
    "hoeffding-adaptive-tree": "streamids.detectors.river_baselines:HoeffdingAdaptiveTree",
}

# Their state is River's own objects, which cannot be stored without pickle.
EVALUATE_ONLY = frozenset({"naive-bayes", "hoeffding-adaptive-tree"})


def known_detector(name: str) -> str:
    if name.lower() not in DETECTORS:
        raise ValueError(f"{name!r} is not one of {', '.join(DETECTORS)}")
    return name.lower()
