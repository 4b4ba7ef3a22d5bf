"""Steps that several of the browser's tests take."""

from runs.review.models import Reservation
from tests.support.browser import PHONE
from tests.support.installation import eventually


def leave_the_queue(page):
    """That gives up its reservations, which must be over before the tables are emptied."""
    page.goto("about:blank")
    eventually(lambda: not Reservation.objects.exists())


def fits_a_phone(page):
    page.set_viewport_size(PHONE)
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def forget_errors(page, status):
    """Drop the console's errors about responses with this status, which the test provoked."""
    page.errors[:] = [error for error in page.errors if str(status) not in error]
