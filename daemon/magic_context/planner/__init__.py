"""What the model sees next: pure functions, with no clock, store or socket."""
