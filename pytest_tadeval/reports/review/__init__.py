"""What became of the baselines between commits: --tad-base, `diff` and `history`."""
