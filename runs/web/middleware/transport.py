"""How a request arrived: through a proxy, from this machine, or as a load balancer's check."""

from collections.abc import Callable
from ipaddress import IPv4Address, IPv6Address, ip_address

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.http.request import split_domain_port

from runs.web.middleware.refusals import refuse

NEEDS_HTTPS = (
    "A team's server takes plain HTTP only from its own machine. Put it behind HTTPS, or set "
    "EVALSITE_URL to its http:// address to allow plain HTTP."
)


class TransportMiddleware:
    """Comes first, so that all else sees the client's address in place of the proxy's."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if is_health_check(request):
            # A load balancer calls each server by its own address, which no setting lists.
            request.META["HTTP_HOST"] = "localhost"
        if client := _forwarded_for(request):
            request.META["REMOTE_ADDR"] = str(client)
        if settings.PUBLIC_URL or not settings.SECURE_SSL_REDIRECT or request.is_secure():
            return self.get_response(request)
        if not _is_local(request):
            return refuse(request, NEEDS_HTTPS, 400)
        response = self.get_response(request)
        for cookie in response.cookies.values():
            cookie["secure"] = ""
        return response


def is_health_check(request: HttpRequest) -> bool:
    return bool(request.path.rstrip("/") == settings.HEALTH_PATH)


def _forwarded_for(request: HttpRequest) -> IPv4Address | IPv6Address | None:
    """The address that the nearest proxy added. Those before it are the client's own word.

    A proxy is believed on this machine, or on a private network when it provides the HTTPS.
    """
    if not (chain := request.META.get("HTTP_X_FORWARDED_FOR")):
        return None
    peer = _address(request.META.get("REMOTE_ADDR", ""))
    if peer and (peer.is_loopback or (settings.SECURE_SSL_REDIRECT and not peer.is_global)):
        return _address(chain.rpartition(",")[2])
    return None


def _is_local(request: HttpRequest) -> bool:
    """A container's published port keeps the name `localhost` but not the loopback address."""
    name, _ = split_domain_port(request.META.get("HTTP_HOST", ""))
    addresses = (_address(name.strip("[]")), _address(request.META.get("REMOTE_ADDR", "")))
    return name == "localhost" or any(address and address.is_loopback for address in addresses)


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        # PostgreSQL cannot store a zone, as in fe80::1%eth0.
        return ip_address(text.strip().partition("%")[0])
    except ValueError:
        return None
