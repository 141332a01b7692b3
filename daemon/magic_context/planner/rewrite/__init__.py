"""Making the next view."""
