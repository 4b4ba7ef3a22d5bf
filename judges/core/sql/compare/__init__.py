"""Comparing two results that are already in hand. Nothing here runs a query."""
