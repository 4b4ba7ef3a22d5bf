- name: tool-calls
  kind: tool-calls
  description: >-
    The default for suites that expect tool calls. The calls made are the expected ones, in any
    order, with the same arguments and no others. Calls no model.

- name: calls-or-answer
  kind: cascade
  description: >-
    The default where some cases expect tool calls and others an answer. Each is judged on what
    it expects.
  judges: [tool-calls, same-answer, correctness]
