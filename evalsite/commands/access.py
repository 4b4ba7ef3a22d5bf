"""The commands that let a person in: `link` and `token`."""

from argparse import ArgumentParser
from typing import Any

from evalsite.address import sign_in_url
from evalsite.commands.shared.base import EvalsiteCommand
from judges.core.errors import BadInput
from runs.accounts import tokens
from runs.accounts.links import first_admin
from runs.accounts.models import User


class LinkCommand(EvalsiteCommand):
    help = "Print a one-time sign-in link"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME", nargs="?", help="default: the first admin")

    def perform(self, **options: Any) -> None:
        url = sign_in_url(_person(options["name"]))
        self.answer({"sign_in": url}, url)


class TokenCommand(EvalsiteCommand):
    help = "Print a new API token, or list or revoke a person's tokens"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("person", metavar="PERSON", nargs="?", help="default: the first admin")
        add = parser.add_mutually_exclusive_group().add_argument
        add("--name", metavar="LABEL", default="command line", help="what will use the new token")
        add("--list", action="store_true", help="list their tokens instead")
        add("--revoke", metavar="ID", type=int, help="revoke this one of their tokens instead")

    def perform(self, **options: Any) -> None:
        user = _person(options["person"])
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


def _person(name: str | None) -> User:
    user = User.objects.filter(username=name, is_active=True).first() if name else first_admin()
    if user is None:
        raise BadInput(f"Nobody is named {name!r}.")
    return user
