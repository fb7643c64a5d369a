"""The work of the scripts in `steps/` and `local/`, in a module of the same name for each.

A module's `job` says what the step reads, and loads neither torch nor scipy, so that a step which
is up to date ends at once. What computes lies in the packages below, and takes no `Job`.
"""
