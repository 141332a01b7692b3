"""Background upkeep of memory: the schedule, and one module per task."""
