"""The figures that the two publications give."""

from typing import NamedTuple


class Row(NamedTuple):
    name: str
    flags: str
    accuracy: float
    f1: float
    seconds: float


KDD99 = (
    Row("AE SAT", "--detector ae-sat", 0.980, 0.812, 25.3),
    Row("AE NATD", "--detector ae-natd", 0.954, 0.776, 23.4),
    Row("Naive Bayes", "--detector naive-bayes", 0.933, 0.810, 510.9),
    Row("Hoeffding Adaptive Tree", "--detector hoeffding-adaptive-tree", 0.986, 0.811, 794.8),
)
UNSW = (
    Row("AE SAT, 1 layer", "--detector ae-sat", 0.739, 0.613, 12.1),
    Row("AE SAT, 3 layers", "--detector ae-sat --hidden-layers 3", 0.783, 0.697, 18.9),
    Row("AE SAT, 5 layers", "--detector ae-sat --hidden-layers 5", 0.736, 0.644, 20.1),
    Row(
        "AE SAT, 3 layers, dropout 0.2",
        "--detector ae-sat --hidden-layers 3 --dropout 0.2",
        0.791,
        0.703,
        20.6,
    ),
    Row("Naive Bayes", "--detector naive-bayes", 0.837, 0.832, 350.4),
    Row("Hoeffding Adaptive Tree", "--detector hoeffding-adaptive-tree", 0.929, 0.813, 610.9),
)
# The paper does not say whether beta applies to SAT, and on UNSW-NB15 it matters.
UNSW_WITHOUT_BETA = "--detector ae-sat --beta 1"
GRID_ROC_AUC = 0.956

HYBRID_ACCURACY = 0.8717
HYBRID_FALSE_POSITIVE_RATE = 0.014
HYBRID_CENTRES = 768
ONE_AGAINST_REST = {"normal": 0.7745, "DoS": 0.8886, "Probe": 0.8756, "R2L": 0.9748, "U2R": 0.9983}
# By BIRCH threshold: the share of records saved, and seconds to train the SVMs.
COMPRESSION = {
    None: (0.0, 1117),
    0.05: (0.7469, 147),
    0.1: (0.8902, 32),
    0.2: (0.9606, 3.9),
    0.3: (0.9801, 0.9),
    0.4: (0.9902, 0.25),
    0.5: (0.9940, 0.11),
}
