"""The reasons why a parser gives no text. Each message is stored as the file's detail."""


class Unsupported(Exception):
    """The file holds no text in a form that is read here."""


class Unreadable(Exception):
    """The file is damaged, locked or over a limit."""
