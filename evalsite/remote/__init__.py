"""Commands against a server. Only `--server` loads the modules here."""

from argparse import ArgumentParser

from judges.core.errors import BadInput


def add_server_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--server", metavar="URL", help="use this Evalsite server, with the token in EVALSITE_TOKEN"
    )


def is_remote(options: dict[str, object]) -> bool:
    """An empty URL, as from a variable that CI did not set, must not quietly mean this machine."""
    if options["server"] == "":
        raise BadInput("--server is empty. Give the server's URL.")
    return options["server"] is not None
