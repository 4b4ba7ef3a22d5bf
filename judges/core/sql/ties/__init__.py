"""Ties: the places where SQL leaves a query's result to the engine.

`choices` alone recognises those places. On real rows, `relating` asks whether one of them explains
a mismatch. On generated rows, `probes` asks whether any of them is in play at all.
"""
