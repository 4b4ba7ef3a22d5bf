"""What a grader and people preferred: the figures, the pairs, and how far the two agree."""
