# `settings` holds every key with its default (pbcurl/config/schema.py). The next three groups
# only pick a name, and an experiment sets whatever it needs on top.
defaults:
  - settings
  - data: digits
  - model: null
  - prior: null
  - experiment: null
  - override hydra/job_logging: none
  - _self_

# pbcurl manages its run folders itself.
hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${out}
    subdir: .
  callbacks:
    plan:
      _target_: pbcurl.cli.sweep.RecordPlan
  # Show what the launchers say, but not every library's chatter.
  hydra_logging:
    root:
      level: WARNING
    loggers:
      hydra:
        level: INFO
      hydra_plugins:
        level: INFO
