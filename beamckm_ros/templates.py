"""Filling in the pages and worlds that lie beside the code. Users' text stays text in them."""

import jinja2


def render(package: str | None, template: str, /, **values: object) -> str:
    loader = jinja2.PackageLoader(str(package), ".")
    templates = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    return templates.get_template(template).render(values)
