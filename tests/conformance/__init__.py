"""What a user of any host can count on. Each behaviour is stated once, and runs on every real host."""
