"""The pages on which judges are measured and tried."""
