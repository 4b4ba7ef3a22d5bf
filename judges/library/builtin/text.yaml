- name: answer
  kind: cascade
  description: >-
    The default for text suites. An output equal to an accepted answer passes without a model
    call; a grader decides the rest.
  judges: [same-answer, correctness]

- name: same-answer
  kind: exact
  description: >-
    Passes an output that equals an accepted answer but for case, spacing, enclosing quotes and a
    closing full stop. It never fails one.
  normalize: true
  otherwise: abstain

- name: exact
  kind: exact
  description: The output is one of the accepted answers, letter for letter.

- name: contains
  kind: contains
  description: The output contains one of the accepted answers, in any letter case.

- name: valid-json
  kind: json
  description: The output is valid JSON.

- name: not-empty
  kind: not-empty
  description: The output is more than blank space.

- name: correctness
  kind: criteria
  description: Right or wrong, against the expected answer.
  show: [input, actual_output, expected_output, context]
  needs: [expected_output]
  criteria: >-
    The actual output answers the input correctly. Take the expected output as the truth, even
    where you remember otherwise. Score 1 if it is correct and 0 if it is not, with nothing in
    between.
  steps:
    - Find the answer that the actual output commits to. A refusal, or a list of guesses, is wrong.
    - >-
      Check that it names the same thing as the expected output. Wording, spelling, units and
      a shorter or fuller form of a name do not matter. A different number, date, sign or entity does.
    - Check that it covers every part of what the input asks.
    - Allow added detail, unless it contradicts the expected output.

- name: fuzzy-match
  kind: criteria
  description: The output means the same as the expected answer.
  needs: [expected_output]
  criteria: >-
    The actual output says the same thing as the expected output, in whatever words. Score 1 if
    someone who read either would come away with the same answer to the input, and 0 if not.
  steps:
    - Note the facts in the expected output that answer the input.
    - Check that the actual output states each of them and contradicts none.
    - Ignore phrasing, order, format and length.

- name: helpfulness
  kind: template
  description: How much the output helps the person who asked, from 1 to 5.
  output_type: discrete
  range: [1, 5]
  prompt: |
    <request>
    {input}
    </request>

    <response>
    {output}
    </response>

    How much does the response help the person who made the request? Length is no merit.

    1: no help, or it misleads
    2: on the subject, but they must ask again
    3: meets part of the need
    4: meets the need, with small gaps
    5: meets the need fully, and can be acted on as it is

- name: completeness
  kind: template
  description: How much of the request the output covers, from 1 to 5.
  output_type: discrete
  range: [1, 5]
  prompt: |
    <request>
    {input}
    </request>

    <response>
    {output}
    </response>

    How many of the things that the request asks for does the response deal with? Judge only
    coverage, not style.

    1: none
    2: a few
    3: about half
    4: all but a minor one
    5: all

- name: code-quality
  kind: template
  description: The quality of the code in the output, from 1 to 10.
  output_type: discrete
  range: [1, 10]
  prompt: |
    <request>
    {input}
    </request>

    <response>
    {output}
    </response>

    Review the code in the response. Whether it does what was asked counts most; then its
    handling of bad input, its safety, and how easy it is to read.

    1 to 2: there is no code, or it cannot work
    3 to 5: it has bugs that ordinary use would meet
    6 to 8: it works, and a reviewer would ask for changes
    9 to 10: it could be merged as it is

- name: tone
  kind: template
  description: The output's tone, from hostile to friendly. Neutral or better passes.
  output_type: categorical
  categories: [hostile, dismissive, neutral, professional, friendly]
  prompt: |
    <message>
    {input}
    </message>

    <response>
    {output}
    </response>

    Which word best describes the tone of the response towards the person who wrote the message?

    hostile: insults, threatens or mocks
    dismissive: curt or condescending
    neutral: plain, with no attitude
    professional: courteous and measured
    friendly: warm and encouraging

- name: politeness
  kind: template
  description: Whether the output is polite.
  output_type: boolean
  prompt: |
    <message>
    {input}
    </message>

    <response>
    {output}
    </response>

    Is the response polite? A brief answer or a courteous refusal is polite. Sarcasm, blame and
    talking down are not, however rude the message was. Answer true or false.

- name: factual
  kind: template
  description: Whether the output's claims are true, as far as the grader knows. It reasons first.
  output_type: boolean
  chain_of_thought: true
  prompt: |
    <request>
    {input}
    </request>

    <response>
    {output}
    </response>

    Are all the factual claims in the response true? Go through them one at a time. Opinions and
    statements of uncertainty are not claims. One false claim makes the verdict false.
