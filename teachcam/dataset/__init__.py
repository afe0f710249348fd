"""All that reads or changes a dataset on disk. These names read a labelled folder, whatever its format and layout."""

from teachcam.dataset.reading.read import add_dataset_options, read_dataset
from teachcam.dataset.reading.reconcile import Unannotated
from teachcam.dataset.samples import Dataset, Finding, Sample, merge

__all__ = ["Dataset", "Finding", "Sample", "Unannotated", "add_dataset_options", "merge", "read_dataset"]
