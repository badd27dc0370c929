"""All that talks to Weights & Biases."""
