"""Peewee models, one module per subject."""
