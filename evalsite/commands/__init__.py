"""The command line. `evalsite.cli` says which module holds each command."""
