#!/usr/bin/env python
"""The `evalsite` command, for a checkout."""

from evalsite.cli import main

if __name__ == "__main__":
    main()
