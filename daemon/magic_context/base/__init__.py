"""Small helpers that know nothing of sessions, memory or the store."""
