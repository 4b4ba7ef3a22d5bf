"""The Python API. Importing its public modules does not start Django: the first call does."""
