"""Telling a suite's webhook of a regression or a pause."""
