criterion: Tone
levels:
  Rude: It blames.
  Warm: It understands.
