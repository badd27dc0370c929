"""What stored reviews show: comparisons, leaderboards, bias, the gate and a sweep's answer."""
