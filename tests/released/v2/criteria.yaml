criteria:
  truth: It is true.
  tone: It is kind.
