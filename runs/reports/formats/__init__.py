"""Runs, comparisons and gates written out: as files of results, JUnit, Markdown and text."""
