"""What recorded sessions cost, with Magic Context and without."""
