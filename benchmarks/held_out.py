"""Which pictures of each public dataset are held out, and copies of a dataset in parts."""

import shutil

from teachcam.dataset.formats import voc


def is_held_out(dataset_name, sample):
    if dataset_name == "rubiks-emaraic":
        return sample.path.name[0] in "opt"
    if dataset_name == "caltech3":  # a fifth, by content, so that copies stay together
        return int(sample.facts.digest, 16) % 5 == 0
    return sample.part == "test"


def write_copy(sample, folder):
    copy = folder / sample.path.name
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(sample.path, copy)
    size = sample.facts.width, sample.facts.height
    copy.with_suffix(".xml").write_bytes(voc.to_xml(copy, size, list(sample.boxes)))
