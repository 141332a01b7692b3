"""What an agent costs that reads again whatever it lacks, with Magic Context and without."""
