"""Side calls, the spending cap, and provider facts as data."""
