"""Queries as sqlglot's trees: parsing them, resolving their names, and translating them."""
