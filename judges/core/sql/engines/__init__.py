"""The engines that run queries. Each is a folder behind the interface in `base`.

A folder's `__init__` states the engine's capabilities and imports no driver, so any process may
read it. To add an engine, write its folder and name it in `sources`.
"""
