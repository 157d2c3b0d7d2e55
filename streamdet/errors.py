"""The one exception that means "your input is at fault", as opposed to a bug."""


class StreamdetError(Exception):
    """A source, model, setting or output cannot be used. The message is one line and names the cause."""
