"""magic-context.jsonc: its types, its loading and its editing."""
