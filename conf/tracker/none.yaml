# The run folder alone.
_target_: widedeep.tracking.mirror.no_tracker
