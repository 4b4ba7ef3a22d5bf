"""Starting a run in two steps: the suite, then its outputs and judges."""
