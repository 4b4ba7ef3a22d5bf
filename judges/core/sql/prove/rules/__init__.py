"""The rewrite rules. A rule's docstring states when it is sound; it returns None to pass."""
