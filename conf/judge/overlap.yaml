# A baseline that needs no model: the share of the reference answer that a response holds.
_target_: widedeep.Overlap
scale: null  # for single responses: the share itself; or 1-10, 1-5, or pass_fail (more than half)
