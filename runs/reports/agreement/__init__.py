"""How well judges agree with people, and people with each other."""
