"""Pi, and OMP, which is a fork of it."""
