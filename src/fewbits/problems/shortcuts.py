"""A method that is there only for speed holds only for the methods that it was written beside."""


def drop_shortcuts(cls: type, sources: set[str], general: type, *shortcuts: str) -> None:
    """Give `cls` the `general` version of each shortcut that is older than one of its `sources`."""
    for shortcut in shortcuts:
        nearest = next(base for base in cls.__mro__ if {shortcut, *sources} & vars(base).keys())
        if shortcut not in vars(nearest):
            setattr(cls, shortcut, getattr(general, shortcut))
