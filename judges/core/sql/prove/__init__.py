"""Proves that two queries return the same result on every database that fits a schema.

Each query is read into a small tree, rewritten by named rules, and written as canonical text.
Equal text is a proof; different text says nothing.
"""

from judges.core.sql.prove.proof import Proof, prove

__all__ = ["Proof", "prove"]
