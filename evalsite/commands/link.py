from argparse import ArgumentParser
from typing import Any

from evalsite.address import sign_in_url
from evalsite.commands.shared.base import EvalsiteCommand
from judges.core.errors import BadInput
from runs.accounts.links import first_admin
from runs.accounts.models import User


class Command(EvalsiteCommand):
    help = "Print a one-time sign-in link"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME", nargs="?", help="default: the first admin")

    def perform(self, **options: Any) -> None:
        name = options["name"]
        user = User.objects.filter(username=name, is_active=True).first() if name else first_admin()
        if user is None:
            raise BadInput(f"Nobody is named {name!r}.")
        url = sign_in_url(user)
        self.answer({"sign_in": url}, url)
