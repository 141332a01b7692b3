"""Real hosts in a scratch HOME, talking to a strict scripted model on loopback."""
