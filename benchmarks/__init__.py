"""Speed, memory and boundary measurements. `docs/performance.md` has the commands."""
