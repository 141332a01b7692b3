"""The running process: its services, its socket, and the public methods."""
