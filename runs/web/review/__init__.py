"""The pages on which people decide, audit and correct."""
