"""The families of detector: what each starts from, takes and cannot do. A new one needs a row here."""

from dataclasses import dataclass

from teachcam.errors import UserError

OptionValue = str | float | bool

MOBILENET_V4 = "mobilenetv4_conv_small.e2400_r224_in1k"
MOBILENET_V3 = "mobilenetv3_large_100.ra_in1k"
VGG16 = "vgg16.tv_in1k"


@dataclass(frozen=True)
class FamilyOption:
    """A choice, a positive number or a switch, by the type of its default."""

    name: str
    default: OptionValue
    help: str
    choices: tuple[str, ...] = ()

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")


@dataclass(frozen=True)
class Family:
    name: str
    learner: str  # module:class, imported only when it is used
    weights: str | None  # timm's name for its ImageNet backbone; None for a start from scratch
    is_yolo: bool = False  # its checkpoints are Ultralytics', so they can be a base
    takes_base: bool = False
    takes_size: bool = False
    pastes: bool = False  # it also trains on cut-outs among backdrops
    gives_one_box: bool = False
    epochs: int | None = None  # when no length is given; None for until it converges
    options: tuple[FamilyOption, ...] = ()


_TWO_HEAD_OPTIONS = (
    FamilyOption("box_loss", "mse", "default: mse", ("mse", "huber", "diou")),
    FamilyOption("box_weight", 1.0, "of the box loss (default: 1)"),
    FamilyOption("class_weight", 1.0, "of the class loss (default: 1)"),
    FamilyOption("unfreeze", False, "also train VGG16's last block"),
)
_ROWS = (
    Family(
        "nano",
        "train.families.nano.learner:Nano",
        MOBILENET_V4,
        is_yolo=True,
        takes_base=True,
        takes_size=True,
        pastes=True,
    ),
    Family(
        "two-head",
        "train.families.two_head.network:TwoHead",
        VGG16,
        gives_one_box=True,
        epochs=20,
        options=_TWO_HEAD_OPTIONS,
    ),
    Family("ssd", "train.families.ssd.network:Ssd", MOBILENET_V3),
    Family("faster-rcnn", "train.families.rcnn.faster_rcnn:FasterRcnn", MOBILENET_V3),
    Family("fast-rcnn", "train.families.rcnn.fast_rcnn:FastRcnn", MOBILENET_V3),
    Family("rcnn", "train.families.rcnn.first_rcnn:Rcnn", MOBILENET_V3, epochs=20),
    Family("yolov3-tiny", "train.families.yolo.stock:StockYolo", None, is_yolo=True),
    Family("yolov1", "train.families.yolo.v1:YoloV1", MOBILENET_V4),
    Family("yolov2-tiny", "train.families.yolo.v2_tiny:YoloV2Tiny", None),
    Family("yolov4-tiny", "train.families.yolo.v4_tiny:YoloV4Tiny", None),
    Family("yolov5n", "train.families.yolo.stock:StockYolo", None, is_yolo=True),
)
FAMILIES = {family.name: family for family in _ROWS}
DEFAULT_FAMILY = _ROWS[0]
DARKNET_FAMILY = FAMILIES["yolov2-tiny"]  # its base is a file of Darknet's weights


def family_named(arch: str) -> Family:
    if arch not in FAMILIES:
        raise UserError(f"--arch {arch}: from a newer teachcam")
    return FAMILIES[arch]
