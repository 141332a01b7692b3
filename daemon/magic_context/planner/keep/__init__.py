"""What must stay in view. Everything else is reclaimable."""
