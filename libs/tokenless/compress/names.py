"""The words in a name, however it is spelled."""

import re
from functools import lru_cache


@lru_cache(4096)
def words(name: str) -> str:
    """`name` as lower-case words joined by `_`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", name).lower().strip("_")
