- name: sql
  kind: cascade
  description: >-
    The default for SQL. Tries a proof, then compares rows and challenges a match with generated
    data. The grader decides what is left, and gives a second opinion on rows that differ. Any
    numbers in prose beside the query must be those that it returns.
  second_opinion: true
  check_numbers: true
  judges:
    - sql-prove
    - {name: sql-execute, kind: sql-execute, challenge: true}
    - sql-answers

- name: sql-prove
  kind: sql-prove
  description: >-
    Passes an output that gives the gold's result on every database that fits the schema. Never
    fails one.

- name: sql-execute
  kind: sql-execute
  description: Runs the output and compares its rows with the expected ones.

- name: sql-numbers
  kind: sql-numbers
  description: >-
    The numbers in the output's prose are those that its own query returns. Needs no gold, and
    calls no model.

- name: sql-observed
  kind: cascade
  description: Tries a proof, then compares rows. Calls no model.
  judges: [sql-prove, sql-execute]

- name: sql-judged
  kind: cascade
  description: Tries a proof, then asks the grader whether the queries are equivalent. Runs neither.
  judges:
    - {name: sql-prove, kind: sql-prove, execute: false}
    - sql-equivalence

- name: sql-strict
  kind: cascade
  description: >-
    Are the two queries the same? Any difference on real or generated data fails. Calls no model.
  judges:
    - sql-prove
    - {name: sql-execute, kind: sql-execute, strict: true}

- name: sql-appeal
  kind: cascade
  description: As sql, but the grader also gets the last word on rows that differ.
  check_numbers: true
  judges:
    - sql-prove
    - {name: sql-execute, kind: sql-execute, challenge: true, doubt_mismatch: true}
    - sql-answers

- name: spider
  kind: sql-benchmark
  description: Spider's official execution accuracy, quirks included.
  benchmark: spider
  timeout: 60

- name: bird
  kind: sql-benchmark
  description: BIRD's official execution accuracy, which compares sets of rows.
  benchmark: bird
  timeout: 30
