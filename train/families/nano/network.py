"""The YOLO-nano made for CPUs: MobileNetV4-Conv-Small with a slim depthwise neck and a one-layer head.

It is put together from Ultralytics' and torch's own modules, so that its checkpoints open in plain Ultralytics,
also with unpickling restricted.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import nn
from torch.nn import functional
from torchvision.ops import roi_align
from ultralytics.nn.modules import Bottleneck, Concat, Conv, Detect
from ultralytics.nn.tasks import DetectionModel

from teachcam.dataset.class_match import class_key
from teachcam.runs.families import MOBILENET_V4
from train.families.yolo.learner import class_branches

ARCHITECTURE = "teachcam-nano"
BACKBONE_LAYERS = 4  # they end at strides 4, 8, 16 and 32
SLIM, WIDE = 64, 96  # neck channels at stride 8, and at 16 and 32
BOX_BINS = 12  # an edge may be 11 cells from its anchor: 352 px at stride 32
FEATURE_LAYERS = {1: 8, 2: 16, 3: 32, 7: 16, 10: 8}  # and their strides
FEATURE_LENGTH = 64 + 96 + 128 + WIDE + SLIM

Maps = dict[int, Any]  # layers' outputs, by their index


def is_nano(model: DetectionModel) -> bool:
    return model.yaml.get("architecture") == ARCHITECTURE


def run_layers(layers: Iterable[Any], earlier: Maps) -> Maps:
    """Carry on from what the `earlier` layers gave. The pictures count as the output of layer -1."""
    outputs = dict(earlier)
    for layer in layers:
        before = outputs[layer.i - 1]
        outputs[layer.i] = layer(before if layer.f == -1 else [before if i == -1 else outputs[i] for i in layer.f])
    return outputs


def pooled_features(outputs: Maps, xyxy: list[torch.Tensor]) -> torch.Tensor:
    """What the network makes of each picture's boxes: the mean of each of FEATURE_LAYERS in them, at unit length."""
    means = [roi_align(outputs[i].float(), xyxy, 1, 1 / stride, 4, True) for i, stride in FEATURE_LAYERS.items()]
    return torch.cat([functional.normalize(mean.flatten(1)) for mean in means], dim=1)


def _conv(inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1, relu: bool = True) -> Conv:
    return Conv(inputs, outputs, kernel, stride, g=groups, act=relu and nn.ReLU(inplace=True))


def _residual(*layers: nn.Module) -> Bottleneck:
    block = Bottleneck(8, 8)
    block.cv1, block.cv2 = nn.Sequential(*layers), nn.Identity()
    return block


def _separable(width: int, kernel: int) -> list[nn.Module]:
    return [_conv(width, width, kernel, groups=width, relu=False), _conv(width, width)]


def _adopt(*modules: nn.Module) -> list[Conv]:
    """The convolutions and batch norms inside timm's `modules`, as Ultralytics' Conv layers."""
    layers: list[Conv] = []
    for module in (inner for outer in modules for inner in outer.modules()):
        if isinstance(module, nn.Conv2d):
            layers.append(_conv(module.in_channels, module.out_channels))
            layers[-1].conv = module
        elif isinstance(module, nn.BatchNorm2d):
            layers[-1].bn.load_state_dict(module.state_dict())
            layers[-1].act = module.act
    return layers


def _backbone(pretrained: bool) -> list[nn.Module]:
    import timm  # slow to import, and only `--base imagenet` needs it

    source = timm.create_model(MOBILENET_V4, pretrained=pretrained)
    stem = _adopt(source.conv_stem, source.bn1)[0]
    # ImageNet's normalisation moves into the stem, so that the input is 0 to 1 as for any YOLO.
    mean, deviation = (torch.tensor(source.pretrained_cfg[key]).view(1, 3, 1, 1) for key in ("mean", "std"))
    stem.conv.weight.data /= deviation
    stem.bn.running_mean += (stem.conv.weight.data * mean).sum(dim=(1, 2, 3))

    stages = [
        [_residual(*_adopt(block)) if block.has_skip else nn.Sequential(*_adopt(block)) for block in stage]
        for stage in source.blocks[:BACKBONE_LAYERS]
    ]
    stages[0].insert(0, stem)
    return [nn.Sequential(*stage) for stage in stages]


def _head(classes: int) -> Detect:
    widths = [SLIM, WIDE, WIDE]
    head = Detect(classes, reg_max=BOX_BINS, ch=widths)
    head.cv2 = nn.ModuleList(nn.Sequential(nn.Conv2d(width, 4 * BOX_BINS, 1)) for width in widths)
    head.cv3 = nn.ModuleList(nn.Sequential(nn.Conv2d(width, classes, 1)) for width in widths)
    head.stride = torch.tensor([8.0, 16.0, 32.0])
    head.inplace = True
    head.bias_init()
    for branch in head.cv2:  # start from boxes a few cells wide, which overlap real ones sooner
        branch[0].bias.data = -0.4 * torch.arange(BOX_BINS, dtype=torch.float32).repeat(4)
    return head


def build_nano(names: Sequence[str], pretrained: bool = True) -> DetectionModel:
    graph: list[tuple[int | list[int], nn.Module]] = [
        *((-1, stage) for stage in _backbone(pretrained)),
        (-1, nn.Sequential(_conv(128, WIDE), _residual(*_separable(WIDE, 5)), *_separable(WIDE, 3))),  # 4
        (-1, nn.Upsample(scale_factor=2)),
        ([-1, 2], Concat()),
        (-1, nn.Sequential(_conv(WIDE + 96, WIDE), _residual(*_separable(WIDE, 5)), *_separable(WIDE, 3))),  # 7
        (-1, nn.Sequential(_conv(WIDE, SLIM // 2), nn.Upsample(scale_factor=2))),
        ([-1, 1], Concat()),
        (-1, nn.Sequential(_conv(SLIM // 2 + 64, SLIM), *_separable(SLIM, 3))),  # 10
        ([10, 7, 4], _head(len(names))),
    ]
    for index, (inputs, layer) in enumerate(graph):
        vars(layer).update(i=index, f=inputs, type=type(layer).__name__, np=sum(p.numel() for p in layer.parameters()))

    model = DetectionModel.__new__(DetectionModel)  # its constructor can only build from Ultralytics' YAML
    nn.Module.__init__(model)
    model.model = nn.Sequential(*(layer for _, layer in graph))
    model.save = [1, 2, 4, 7, 10]
    model.yaml = {"architecture": ARCHITECTURE, "nc": len(names), "channels": 3}
    model.names = dict(enumerate(names))
    model.stride = model.model[-1].stride
    model.inplace = True
    return model


def with_classes(base: DetectionModel, names: Sequence[str]) -> DetectionModel:
    """`base` with a head for other classes. Classes that it knows by name keep their weights."""
    known = {class_key(name): index for index, name in base.names.items()}
    rows = {index: known[key] for index, key in enumerate(map(class_key, names)) if key in known}
    if not is_nano(base) and not rows:
        model = DetectionModel(base.yaml, nc=len(names), verbose=False)
        model.names = dict(enumerate(names))
        model.load(base, verbose=False)
        return model

    head, fresh = base.model[-1], _head(len(names))
    for index, branch in enumerate(class_branches(base)):
        old = branch[-1]
        new: Any = fresh.cv3[min(index % head.nl, fresh.nl - 1)][-1]
        if not is_nano(base):
            prior, new = new.bias.data.clone(), nn.Conv2d(old.in_channels, len(names), 1)
            new.bias = nn.Parameter(prior)
        if rows:
            new.weight.data.zero_()  # a new class starts silent
        for new_row, row in rows.items():
            new.weight.data[new_row], new.bias.data[new_row] = old.weight.data[row], old.bias.data[row]
        branch[-1] = new
    head.nc, head.no = len(names), len(names) + 4 * head.reg_max
    base.names = dict(enumerate(names))
    base.yaml["nc"] = len(names)
    return base
