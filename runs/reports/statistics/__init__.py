"""Statistics on plain numbers, written on the standard library so that commands start quickly."""
