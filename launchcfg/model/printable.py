"""Text from a file or a user, made safe to show."""


def printable(text: str) -> str:
    """Spell out control characters, so that a name from a file cannot drive the terminal."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
