"""The ImageNet backbones that the classic families share."""
