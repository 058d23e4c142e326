"""English counts, for text that is not translated: tool results, the digest and the terminal."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
