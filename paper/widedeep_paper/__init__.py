"""Tracking experiments, and building the paper from them. `widedeep paper` runs this package."""
