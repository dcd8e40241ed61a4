questions:
  - modality
  - Is the square bright?
  - id: light
    question: How light is it?
    when: {Modality: [CT, MR]}
    min_confidence: 0.6
