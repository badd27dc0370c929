# The aggregation that belongs to the judge: the mean for token probabilities and plain sampling,
# and for most others the vote.
defaults: [vote]
