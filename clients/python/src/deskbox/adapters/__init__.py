"""Turn a model's tool calls into a session's actions: one module for each vendor."""
