"""Filling in the templates that lie beside this file."""

import base64

import jinja2

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("teachcam.scoring.report", ""), autoescape=True)


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
