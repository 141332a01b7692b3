"""OpenAI's two wire formats, Responses and Chat Completions. What they have in common is in `content` and `common`."""
