"""Backups: one zip file that restores into SQLite or PostgreSQL, in this release or a later one."""
