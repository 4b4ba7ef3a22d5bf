"""Evalsite's commands, run in the test's own process."""

from django.core import management

from evalsite.cli import load_command


def call_command(name, *arguments, **options):
    return management.call_command(load_command(name), *arguments, **options)
