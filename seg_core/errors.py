"""The errors that users are meant to read."""


class SegError(ValueError):
    """A mistake in the input or the set-up. The message names the cause and the fix."""


class FrameError(SegError):
    """One frame cannot be used. Live input drops it and carries on."""


def one_line(error: Exception) -> str:
    """A runtime's message, to quote in ours. The cause stands at its end."""
    return " ".join(str(error).split())[-300:].rstrip(".")
