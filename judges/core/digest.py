"""Content hashes."""

import hashlib

import orjson


def digest(*parts: object) -> str:
    """128 bits, in hex, that stand for these JSON values whatever the order of their keys."""
    content = orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)
    return hashlib.blake2b(content, digest_size=16).hexdigest()
