from argparse import ArgumentParser
from typing import Any

from evalsite.commands.shared.base import EvalsiteCommand
from judges.core.errors import BadInput
from runs.accounts import tokens
from runs.accounts.links import first_admin
from runs.accounts.models import User


class Command(EvalsiteCommand):
    help = "Print a new API token, or list or revoke a person's tokens"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("person", metavar="PERSON", nargs="?", help="default: the first admin")
        add = parser.add_mutually_exclusive_group().add_argument
        add("--name", metavar="LABEL", default="command line", help="what will use the new token")
        add("--list", action="store_true", help="list their tokens instead")
        add("--revoke", metavar="ID", type=int, help="revoke this one of their tokens instead")

    def perform(self, **options: Any) -> None:
        name = options["person"]
        user = User.objects.filter(username=name, is_active=True).first() if name else first_admin()
        if user is None:
            raise BadInput(f"Nobody is named {name!r}.")
        if options["list"]:
            self._list(user)
        elif (number := options["revoke"]) is not None:
            tokens.revoke(user, number)
            self.answer({"revoked": number}, f"Revoked token {number}.")
        else:
            token, secret = tokens.create(user, options["name"])
            self.answer({"id": token.pk, "token": secret}, secret)

    def _list(self, user: User) -> None:
        held = list(user.tokens.order_by("pk").values("id", "name", "ending", "created", "used"))
        lines = [
            f"{each['id']:>4}  …{each['ending']}  {each['created']:%Y-%m-%d}  {each['name']}"
            for each in held
        ]
        self.answer({"tokens": held}, "\n".join(lines) or f"{user.username} has no tokens.")
