"""From a reply to what it says."""
