- name: faithfulness
  kind: faithfulness
  description: Every claim in the answer is supported by a passage or a tool's result.

- name: context-relevance
  kind: context-relevance
  description: At least half of the retrieved passages help to answer the question.

- name: context-recall
  kind: context-recall
  description: The retrieved passages hold every fact of the expected answer.

- name: answer-relevance
  kind: answer-relevance
  description: The answer addresses the question, whether or not it is right.

- name: refusal
  kind: refusal
  description: The answer declines if the question cannot be answered, and only then.

- name: goal-reached
  kind: goal-reached
  description: The conversation reached its goal, going by what was done.
