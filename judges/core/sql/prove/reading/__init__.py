"""From SQL text to the prover's own trees. Whatever is not recognised here raises `Abstain`."""
