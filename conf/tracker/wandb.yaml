# One W&B run for each cell, kept under runs_dir until `wandb sync` uploads it.
_target_: widedeep.tracking.mirror.WandB
project: widedeep
entity: null
mode: offline  # or online
log_texts: false  # also upload the questions and responses
