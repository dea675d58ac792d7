"""Tool definitions made shorter: `definitions` walks their schemas, and `descriptions` edits their prose."""

from tokenless.compress.schemas.definitions import compress_schemas

__all__ = ["compress_schemas"]
