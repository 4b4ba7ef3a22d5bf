"""The limit on the size of an upload."""

from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from runs.suites import limits
from runs.web.middleware.refusals import is_for_api, refuse
from runs.web.middleware.session import SIGN_IN_FIRST, refuse_in_place

TOO_LARGE = f"An upload may be {limits.megabytes(limits.UPLOAD_BYTES)} in all."
STRANGER_BYTES = limits.MEGABYTE


class UploadLimitMiddleware(MiddlewareMixin):
    """Refuses a request by its stated length, before any of its body is read."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        stated = str(request.META.get("CONTENT_LENGTH") or "")
        length = int(stated) if stated.isdecimal() else 0
        if length > limits.UPLOAD_BYTES:
            return refuse(request, TOO_LARGE, 413)
        # The CSRF check reads a form, files and all, before anything asks who sent it. The API
        # asks first.
        if length > STRANGER_BYTES and not is_for_api(request) and request.user.is_anonymous:
            return refuse_in_place(request) or refuse(request, SIGN_IN_FIRST, 413)
        return None
