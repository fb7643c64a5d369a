"""What happens around the stages of `run.sh`: checking its options, and showing its results."""
