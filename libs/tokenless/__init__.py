"""Cuts what LLM agents pay for tool output, and measures whether it helped.

The SDK's names, listed in `tokenless.sdk.api`, load on first use: the command imports this package on every call.
"""

__version__ = "0.1.0"

TYPE_CHECKING = False  # importing `typing` for this would cost every call 3 ms
if TYPE_CHECKING:
    from tokenless.sdk.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        # `from tokenless import settings` asks here before it imports the submodule, so refuse those cheaply.
        if name[:1].isupper() or name == "__all__":
            from tokenless.sdk import api

            if name == "__all__" or name in api.__all__:
                return getattr(api, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
