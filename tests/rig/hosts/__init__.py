"""One module per host. Each lists its drivers in `HOSTS`."""
