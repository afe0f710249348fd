"""One reader for labelled folders, whatever their format and layout."""

from teachcam.dataset.model import Dataset, Finding, Sample, merge
from teachcam.dataset.read import read_dataset

__all__ = ["Dataset", "Finding", "Sample", "merge", "read_dataset"]
