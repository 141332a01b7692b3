"""The request path: record, plan, remember the view."""
