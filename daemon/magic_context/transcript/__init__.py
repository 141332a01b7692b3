"""Messages, parts, tags, edits and token counts: values only."""
