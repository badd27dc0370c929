"""From an item to the requests about it."""
