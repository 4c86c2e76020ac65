"""The SQL of chats: `turns` is the history, `traffic` what happened inside each turn, `notebook` its entries."""
