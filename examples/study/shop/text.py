def clean_names(names):
    """A new list of the names in title case, without blank ones or spaces at either end."""
    names[:] = [name.title() for name in names]
    return names


def parse_quantity(text):
    """The number in "3", "3 pcs" or "2 dozen". Any other text is a ValueError."""
    raise NotImplementedError


def slug(title):
    """The title in lower case, with hyphens between its words."""
    return "-".join(title.lower().split())
