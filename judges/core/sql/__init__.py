"""Deciding whether a SQL answer is right.

A judge hands one of `jobs` to the `sandbox`. In its child process, `verdicts` decides the job with:

- `prove`: whether two queries agree on every database
- `engines`: running queries on the suite's database, whose tables `schema` describes
- `compare` and `ties`: whether two results are the same, or differ only by a tie
- `generate`: small databases on which two queries differ

`dialects` says what each dialect does, and `syntax` parses and translates it.
"""
