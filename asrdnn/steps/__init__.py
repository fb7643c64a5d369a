"""The work of the scripts in `steps/` and `local/`, in a module of the same name for each.

A module's `job` says what the step reads, and imports little, so that a step which is up to date
ends at once. The job's `work` imports what computes, which lies in the packages below and takes no
`Job`.
"""
