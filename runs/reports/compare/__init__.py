"""Runs set against each other on the cases that they share."""
