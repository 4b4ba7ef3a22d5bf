"""What each SQL judge decides, given a job and its database. This runs in the sandbox."""
