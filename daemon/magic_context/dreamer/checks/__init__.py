"""Smart-note conditions as data. A model writes a check once; only the code in this package ever runs."""
