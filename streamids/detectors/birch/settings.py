"""Settings of the BIRCH and SVM detectors. docs/reproduction.md shows how the defaults were chosen."""

from typing import Literal

from pydantic import Field

from streamids.settings import Settings


class BirchSettings(Settings):
    birch_threshold: float = Field(0.5, ge=1e-3, le=100, description="birch-*: largest radius of a cluster.")
    birch_branching: int = Field(160, ge=2, le=10_000, description="birch-*: most entries in a tree's node.")
    birch_centres: int = Field(
        2048, ge=100, le=100_000, description="birch-*: most clusters in all trees; past it they coarsen."
    )
    birch_refit: int = Field(
        2000, ge=100, le=100_000, multiple_of=100, description="birch-*: records between fits of the SVMs."
    )
    birch_scaling: Literal["log", "min-max"] = Field(
        "log", description="birch-*: min-max scaling of logarithms, or of the values themselves."
    )
    svm_kernel: Literal["rbf", "linear", "poly"] = Field("rbf", description="birch-svm: the SVMs' kernel.")
    svm_gamma: float = Field(0.01, gt=0, le=100, description="birch-svm: gamma of the rbf and poly kernels.")
    svm_c: float = Field(100.0, gt=0, le=10_000, description="birch-svm: the penalty on a misplaced centre.")
    svm_class_weight: Literal["equal", "balanced"] = Field(
        "balanced", description="birch-svm: whether a family weighs as much as all the rest."
    )
    svm_size_power: float = Field(
        1.0, ge=0, le=1, description="birch-svm: a centre weighs its number of records to this power."
    )
    one_class_gamma: float = Field(3.0, gt=0, le=100, description="birch-ocsvm: gamma of the rbf kernel.")
    one_class_nu: float = Field(
        0.03, ge=1e-4, le=0.9, description="birch-ocsvm: share of normal records left outside the boundary."
    )
