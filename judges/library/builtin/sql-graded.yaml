- name: sql-answers
  kind: criteria
  description: >-
    Would the person who asked accept this query's result? The grader sees the schema and what
    earlier steps found.
  show: [input, actual_output, expected_output, context, schema, evidence]
  criteria: >-
    The actual output is a SQL query written to answer the question in the input. Decide whether
    the person who asked would accept its result. The expected output, the gold query, is one right
    answer but not the only one, and can itself be mistaken. Score 1 if they would accept the result
    and 0 if they would not.
  steps:
    - >-
      From the question, the context and the schema, work out what is asked for: which rows, which
      values and, only if the question says so, which order.
    - >-
      Check the query's tables, joins, filters, grouping and limit against that. Where the question
      can fairly be read in two ways, either reading is right.
    - >-
      Accept differences that cost the asker nothing: other column names or order, an extra column,
      the lack of a column that was not asked for, another choice among tied rows, or duplicate rows
      kept or removed where no count or total changes and the question does not ask for distinct ones.
    - >-
      Reject a query that leaves out something asked for, applies a wrong condition, counts a row
      twice, or types in an answer that it should have computed.
    - >-
      Weigh any evidence. Matching rows can be a coincidence. A made-up database shows only that the
      two queries differ: reject the query if such data is realistic and its result there would be a
      wrong answer to the question.

- name: sql-equivalence
  kind: criteria
  description: Does the query give the gold query's result on any data, however it is written?
  show: [input, actual_output, expected_output, schema]
  needs: [expected_output]
  criteria: >-
    The actual output and the expected output are SQL queries. Decide whether they return the same
    rows on every database that fits the schema. Column names and column order do not matter, and row
    order matters only if the expected query sorts its final result. Score 1 if they always agree and
    0 if some data would tell them apart.
  steps:
    - Look past aliases, layout, and whether a step is written as a join, a subquery or a CTE.
    - Compare the tables, join conditions, filters and literal values, with their boundaries.
    - Compare grouping, aggregates, DISTINCT, sorting and limits.
    - >-
      Try to tell them apart with NULLs, duplicate rows, ties, unmatched rows and empty tables, within
      the schema's constraints.
  examples:
    - expected_output: SELECT title FROM books WHERE pages >= 100 AND pages <= 300
      actual_output: SELECT b.title AS book FROM books AS b WHERE b.pages BETWEEN 100 AND 300
      reason: BETWEEN includes both ends, and the aliases change nothing.
      score: 1
    - expected_output: SELECT name FROM authors WHERE id IN (SELECT author_id FROM books)
      actual_output: SELECT a.name FROM authors a JOIN books b ON b.author_id = a.id
      reason: An author with two books appears once in the expected result and twice in the other.
      score: 0
    - expected_output: SELECT name FROM authors WHERE id IN (SELECT author_id FROM books)
      actual_output: >-
        SELECT name FROM authors a WHERE EXISTS (SELECT 1 FROM books b WHERE b.author_id = a.id)
      reason: Both keep each author who has a book, once.
      score: 1
    - expected_output: SELECT COUNT(*) FROM loans
      actual_output: SELECT COUNT(returned_on) FROM loans
      reason: A loan whose returned_on is NULL is counted only by the expected query.
      score: 0

- name: sql-style
  kind: criteria
  description: How easy the query is to read and maintain. It ignores whether the query is right.
  show: [actual_output]
  criteria: >-
    The actual output is a SQL query. Grade how easily a colleague could read and change it. Do not
    grade whether its result is right.
  steps:
    - Look for explicit joins, and for qualified columns wherever there are several tables.
    - Look for aliases that mean something, and names for computed columns.
    - Look for nesting, repetition or SELECT * that the query could do without.
    - Look for consistent layout and letter case.
  rubric:
    - {min_score: 0, max_score: 0.3, description: "Hard to follow, or not a query."}
    - {min_score: 0.3, max_score: 0.7, description: "Understandable, with faults that a reviewer would raise."}
    - {min_score: 0.7, max_score: 1, description: "Clear at first reading."}
