- name: better
  kind: preference
  description: The default for preferences. Which of two outputs better does what the input asks.
  criteria: >-
    The better output does what the input asks, and does it correctly. Weigh first whether it
    follows the instructions and is true, taking any expected output as the truth; then whether it
    is complete; and only then how clear it is. A confident tone, formatting and detail that was
    not asked for earn nothing.
