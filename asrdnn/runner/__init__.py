"""Running `run.sh` and its steps: options, locks, jobs and shards."""
