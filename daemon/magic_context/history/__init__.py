"""The historian, which turns old spans of a session into compartments."""
