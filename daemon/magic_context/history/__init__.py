"""What stands for old steps: summaries, digests and their text. Values only."""
