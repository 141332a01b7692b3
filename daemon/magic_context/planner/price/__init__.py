"""When a rebuild or a summary pays."""
