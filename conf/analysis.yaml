# Common to the commands of `python -m psychometrics`, whose settings psychometrics/settings.py types.
defaults:
  - _self_
  - override /hydra/job_logging: none
  - override /hydra/hydra_logging: none

# Results go to `out`, so Hydra itself writes nothing unless it sweeps.
hydra:
  run:
    dir: .
  sweep:
    dir: outputs/sweeps/${now:%Y-%m-%d_%H-%M-%S}
    subdir: .
  output_subdir: null
