"""Carrying boxes from labelled pictures to the others, as suggestions."""
