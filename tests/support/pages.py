"""Every page of the site, found by following its links, so that a new page is tested unasked."""

import re
from html import unescape
from urllib.parse import urljoin, urlsplit

from django.urls import resolve

LINK = re.compile(r'<a\s[^>]*?href="([/?][^"#]*)')


def crawl(client, *starts):
    """The response at one address of each view that these addresses lead to, and at each start."""
    found, views = {}, set()
    waiting = list(starts)
    while waiting:
        address = waiting.pop(0)
        view = resolve(urlsplit(address).path).view_name
        if (view in views and address not in starts) or address in found:
            continue
        views.add(view)
        response = client.get(address)
        assert response.status_code in (200, 302), f"{address} answered {response.status_code}"
        if response.status_code == 200 and response["Content-Type"].startswith("text/html"):
            found[address] = response
            waiting += (urljoin(address, unescape(link)) for link in LINK.findall(response.text))
    return found


def tour(client, run, other):
    """`crawl`, with the pages that only a form or a script leads to."""
    results = run.results.order_by("position")[:2]
    return crawl(
        client,
        "/",
        run.get_absolute_url(),
        f"/runs/{run.pk}/breakdown/",
        *(result.get_absolute_url() for result in results),
        f"/compare/?run={run.pk}&run={other.pk}",
    )
