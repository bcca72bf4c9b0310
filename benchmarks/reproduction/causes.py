"""The likely cause of each difference of more than two points. One with no cause on record says so."""

from collections import defaultdict

from benchmarks.reproduction import published

TOLERANCE = 0.02
UNEXPLAINED = "No cause is on record for this difference."

_OTHER_LIBRARY = (
    "The paper used another implementation and does not give its settings; here it is River's, with its "
    "defaults, and it too gets a chunk's labels only after the chunk."
)
_KDD99 = {
    "AE NATD": "The paper leaves open what NATD does in a chunk with no normal record, which is 79% of this "
    "stream; here the threshold decays there, which keeps the long floods flagged.",
    "Naive Bayes": _OTHER_LIBRARY,
    "Hoeffding Adaptive Tree": _OTHER_LIBRARY,
}
_UNSW_PART = {
    "AE": "This part opens with 243 normal records and then 23,117 attacks, which meet a network that has "
    "had three updates and a threshold that is still too high and cannot move without a normal record.",
    "Naive Bayes": "On this part it knows only 243 normal records until half of the attacks have passed.",
    "Hoeffding Adaptive Tree": "This part is only five runs of one label, which a tree that adapts to drift "
    "follows almost as well as the last-label baseline does.",
    "F1": "45% of this part's windows hold no attack and count as 0, so no detector can pass 0.56.",
}
_UNSW_WHOLE = {
    "AE": "The paper gives neither its pre-training, its learning rate nor the stacked widths, and on this "
    "stream the scores of attacks lie so close to the threshold that such choices move many verdicts.",
    "Naive Bayes": _OTHER_LIBRARY,
    "Hoeffding Adaptive Tree": _OTHER_LIBRARY,
    "F1": "The mean over windows depends on how many hold no attack, and the paper does not define its F1.",
}
_GRID = "The paper does not say for how long its candidates were trained; here it is one pass."
_BOUNDARIES = (
    "The source's kernel, weights and scaler are not given, and each moves the boundary between families."
)
_HYBRID = {
    "accuracy": "The published settings were chosen on the test set and are not given, nor is the scaler, "
    "and 17 of that set's attack types are absent from training, so such choices decide much.",
    "false-positive rate": "The source's wording suggests that its figure counts missed attacks, and it was "
    "the very figure that its settings were chosen to minimise.",
    "normal": "Normal against the rest is the overall accuracy here, whereas the source gives it ten points "
    "below its own overall accuracy, so it probably comes from a separate classifier.",
    "DoS": _BOUNDARIES,
    "Probe": _BOUNDARIES,
    "R2L": "R2L is 12% of the test set and under 1% of training; the published figure would need most of it "
    "caught, so the source probably groups the attack types differently or counts on other rows.",
    "U2R": "Balanced weights make the SVM of this very small family fire on other records too, whereas the "
    "published figure is about what one that never fires would score.",
}
_COMPRESSION = (
    "The source does not name its scaler, and the scaler sets the distances that the threshold cuts: "
    "the default here takes logarithms before min-max."
)


def explained(results, kdd99, unsw, whole_unsw):
    """Per section of the page: each cause, after the figures that it explains."""
    compression = zip(published.COMPRESSION.items(), results["compression"], strict=True)
    sections = {
        "kdd99": _stream(published.KDD99, kdd99, _KDD99),
        "unsw": _stream(published.UNSW, unsw, _UNSW_WHOLE if whole_unsw else _UNSW_PART),
        "grid": [("best ROC-AUC", published.GRID_ROC_AUC, results["grid"]["best"]["roc_auc"], _GRID)],
        "hybrid": [*_hybrid(results["hybrid"]["defaults"]), *_hybrid(results["hybrid"]["chosen_on_test"])],
        "compression": [
            (f"threshold {threshold}", saved, own["saved"], _COMPRESSION)
            for (threshold, (saved, _)), own in compression
        ],
    }
    return {name: _grouped(figures) for name, figures in sections.items()}


def _stream(rows, measured, causes):
    for row in rows:
        own = measured[row.flags]
        cause = next((text for name, text in causes.items() if row.name.startswith(name)), UNEXPLAINED)
        yield f"accuracy of {row.name}", row.accuracy, own["accuracy"], cause
        subject = "every F1" if "F1" in causes else f"F1 of {row.name}"
        yield subject, row.f1, own["mean_window_f1"], causes.get("F1", cause)


def _hybrid(run):
    for name, theirs, ours in (
        ("accuracy", published.HYBRID_ACCURACY, run["accuracy"]),
        ("false-positive rate", published.HYBRID_FALSE_POSITIVE_RATE, run["false_positive_rate"]),
    ):
        yield name, theirs, ours, _HYBRID[name]
    for name, theirs in published.ONE_AGAINST_REST.items():
        ours = run["accuracy"] if name == "normal" else run["families"][name]["one_against_rest"]
        yield f"{name} against the rest", theirs, ours, _HYBRID[name]


def _grouped(figures):
    subjects = defaultdict(dict)
    for subject, theirs, ours, cause in figures:
        if abs(theirs - ours) > TOLERANCE:
            subjects[cause][subject] = None
    return [(list(names), cause) for cause, names in subjects.items()]
