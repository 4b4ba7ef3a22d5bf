"""Prompts: their list, history, form and preview."""
