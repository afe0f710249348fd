"""One reader for labelled folders, whatever their format and layout."""

from teachcam.dataset.model import Dataset, Finding, Sample, merge
from teachcam.dataset.options import Unannotated, add_dataset_options
from teachcam.dataset.read import read_dataset

__all__ = ["Dataset", "Finding", "Sample", "Unannotated", "add_dataset_options", "merge", "read_dataset"]
