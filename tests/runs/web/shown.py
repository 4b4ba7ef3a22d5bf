"""What a page's HTML shows."""

import re
from html import unescape

from django.utils.html import strip_tags


def words(response):
    assert response.status_code == 200
    return " ".join(unescape(strip_tags(response.text.replace("<", " <"))).split())


def marked(html):
    return [unescape(text) for text in re.findall(r"<mark[^>]*>([^<]*)</mark>", html)]
