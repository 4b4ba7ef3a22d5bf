"""Turning a page's HTML into a file that needs nothing else."""

import re
from base64 import b64encode
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote

import orjson
from bs4 import BeautifulSoup
from django.contrib.staticfiles import finders
from django.template.loader import render_to_string

STYLES = ("tokens", "base", "components", "charts", "causes", "compare", "run", "report")
# What acts on the server, or only leads there.
SITE_ONLY = "form, button, script, .card-foot > a, .card-head > a.push"


def detached(
    html: str, address: Callable[[str], str | None], redacted: Callable[[str], str]
) -> str:
    """The site's HTML with its words redacted, and each link led to an `address` or nowhere."""
    page = BeautifulSoup(html, "html.parser")
    for element in page.select(SITE_ONLY):
        element.decompose()
    for element in page.find_all(True):
        for name, value in list(element.attrs.items()):
            if name in ("title", "aria-label"):
                element[name] = redacted(str(value))
            elif name == "href" and (inside := address(str(value))):
                element[name] = inside
            elif name in ("href", "aria-current") or name.startswith(("hx-", "data-")):
                del element[name]
    for link in page.select("a:not([href])"):
        link.attrs.pop("aria-label", None)
    for text in page.find_all(string=True):
        if text.strip():
            text.replace_with(redacted(str(text)))
    return str(page)


def document(context: dict[str, Any], data: dict[str, Any]) -> bytes:
    """report/report.html with its styles, its script and the script's data inside it."""
    style, script = _style(), _static("js/report.js")
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    # With no "<", the data cannot end its element.
    inert = orjson.dumps(data).replace(b"<", rb"\u003c").decode()
    own = {"style": style, "script": script, "policy": policy, "data": inert}
    return render_to_string("report/report.html", context | own).encode()


@cache
def _style() -> str:
    sheets = "\n".join(_static(f"css/{name}.css") for name in STYLES)
    return re.sub(
        r'url\("\.\./(img/[\w-]+\.svg)"\)',
        lambda found: f'url("data:image/svg+xml,{quote(_static(found[1]))}")',
        sheets,
    )


def _static(name: str) -> str:
    return Path(str(finders.find(name))).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
