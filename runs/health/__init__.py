"""How an installation and its runs are doing: for `evalsite doctor` and the Status page."""
