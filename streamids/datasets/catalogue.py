"""What is known of each benchmark file, and the credit that its publisher asks for."""

from dataclasses import dataclass

from streamids.errors import StreamidsError


@dataclass(frozen=True)
class Part:
    name: str
    download: str
    """The file's name at its source."""
    layout: str
    rows: int
    attacks: int
    size: int
    sha256: str
    """This and `size` are of the content once it is decompressed."""
    addresses: tuple[str, ...] = ()

    @property
    def file(self) -> str:
        return self.download.removesuffix(".gz")


@dataclass(frozen=True)
class Dataset:
    name: str
    page: str
    terms: str
    citations: tuple[str, ...]
    parts: tuple[Part, ...]


# The publisher has withdrawn its own link, and allows mirrors. These are pinned to commits.
_NSL_MIRRORS = (
    "https://raw.githubusercontent.com/defcom17/NSL_KDD/27bbbdf5c5cccf9970b8b6037a0f19dc09c5a0a9",
    "https://raw.githubusercontent.com/jmnwong/NSL-KDD-Dataset/9d544d0eb9b87d7e2f43ff65733bdb644631d12f",
)

DATASETS = (
    Dataset(
        "kdd99",
        "https://archive.ics.uci.edu/dataset/130/kdd+cup+1999+data",
        "CC BY 4.0. Made from the 1998 DARPA evaluation by MIT Lincoln Laboratory.",
        (
            "Stolfo, Fan, Lee, Prodromidis and Chan. KDD Cup 1999 Data. UCI Machine Learning Repository, "
            "1999. doi:10.24432/C51C7N",
        ),
        (
            Part(
                "kdd99",
                "kddcup.data_10_percent.gz",
                "kdd",
                rows=494_021,
                attacks=396_743,
                size=74_889_749,
                sha256="f8c8267ebcd9c0ed1fd7d6277fe5bfff8732e9b7db8e61b873542b2a534b6f9a",
                addresses=(
                    "https://archive.ics.uci.edu/ml/machine-learning-databases/kddcup99-mld/kddcup.data_10_percent.gz",
                    "https://kdd.ics.uci.edu/databases/kddcup99/kddcup.data_10_percent.gz",
                    "https://ndownloader.figshare.com/files/5976042",  # scikit-learn's copy
                ),
            ),
        ),
    ),
    Dataset(
        "nsl-kdd",
        "https://www.unb.ca/cic/datasets/nsl.html",
        "From the Canadian Institute for Cybersecurity, which allows mirrors and no longer serves it itself. "
        "Any use must cite the dataset and its paper.",
        (
            "Tavallaee, Bagheri, Lu and Ghorbani. A Detailed Analysis of the KDD CUP 99 Data Set. "
            "IEEE CISDA, 2009.",
        ),
        (
            Part(
                "nsl-kdd-train",
                "KDDTrain+.txt",
                "kdd",
                rows=125_973,
                attacks=58_630,
                size=19_109_424,
                sha256="1b86d2f957b33082081bba410fe129b475efebcc13c9014c3f447c8271aadf95",
                addresses=tuple(f"{mirror}/KDDTrain%2B.txt" for mirror in _NSL_MIRRORS),
            ),
            Part(
                "nsl-kdd-test",
                "KDDTest+.txt",
                "kdd",
                rows=22_544,
                attacks=12_833,
                size=3_441_513,
                sha256="fa46b0935342616aa83b7c2578db355b6a7aaabbc492248172c7a1e8b7ab8f84",
                addresses=tuple(f"{mirror}/KDDTest%2B.txt" for mirror in _NSL_MIRRORS),
            ),
        ),
    ),
    Dataset(
        "unsw-nb15",
        "https://research.unsw.edu.au/projects/unsw-nb15-dataset",
        "From UNSW Canberra. Free for academic research that cites these papers; commercial use needs "
        "the authors' agreement.",
        (
            "Moustafa and Slay. UNSW-NB15: a comprehensive data set for network intrusion detection systems. "
            "MilCIS, 2015.",
            "Moustafa and Slay. The evaluation of Network Anomaly Detection Systems: Statistical analysis of "
            "the UNSW-NB15 dataset and the comparison with the KDD99 dataset. "
            "Information Security Journal, 2016.",
            "Moustafa, Slay and Creech. Novel geometric area analysis technique for anomaly detection using "
            "trapezoidal area estimation on large-scale networks. IEEE Transactions on Big Data, 2017.",
            "Moustafa, Creech and Slay. Big data analytics for intrusion detection system: statistical "
            "decision-making using finite Dirichlet mixture models. Springer, 2017.",
            "Sarhan and others. NetFlow Datasets for Machine Learning-Based Network Intrusion Detection "
            "Systems. BDTA, 2020.",
        ),
        (
            Part(
                "unsw-nb15-train",
                "UNSW_NB15_training-set.csv",
                "unsw",
                rows=175_341,
                attacks=119_341,
                size=32_293_018,
                sha256="bec7dd5ec88dc2a0ccc7a07879d338395ed7421750f675fd0339e07dfe0648fa",
            ),
            Part(
                "unsw-nb15-test",
                "UNSW_NB15_testing-set.csv",
                "unsw",
                rows=82_332,
                attacks=45_332,
                size=15_380_800,
                sha256="734fe6642edf758f7c94d7d9149426b49d202fe8e7bf0bef47392489c3c0a559",
            ),
        ),
    ),
)


def parts_named(names: tuple[str, ...] = ()) -> list[Part]:
    """A name is a dataset's or one part's. No name means all."""
    known = {dataset.name: dataset.parts for dataset in DATASETS}
    known |= {part.name: (part,) for dataset in DATASETS for part in dataset.parts}
    for name in names:
        if name.lower() not in known:
            raise StreamidsError(f"there is no dataset {name!r}; choose from {', '.join(sorted(known))}")
    return list(dict.fromkeys(part for name in names or known for part in known[name.lower()]))


def dataset_of(part: Part) -> Dataset:
    return next(dataset for dataset in DATASETS if part in dataset.parts)
