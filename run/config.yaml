data:
  name: made-up
