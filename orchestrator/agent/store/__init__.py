"""The SQL for chats: their turns, the tool calls inside each turn, and their notebooks."""
