"""What --tad-refresh and --tad-update write."""
