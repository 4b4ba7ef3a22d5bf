"""Rules that apply to every request."""
