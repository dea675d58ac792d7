"""What a tool is: a definition for the model, and a function whose arguments are checked against it."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from tokenless.errors import InvalidInputError
from tokenless.protocol.types import Attribution

Schema = dict[str, Any]


class Tool(NamedTuple):
    """A tool, in terms that any model API or framework can take."""

    name: str
    description: str
    parameters: Schema
    run: Callable[[dict[str, Any], Attribution], str]
    """Trusts its arguments; `call` checks them."""

    def call(self, arguments: Any, who: Attribution) -> str:
        """The tool's result. A `TokenlessError` says, in words meant for the model, why there is none."""
        return self.run(checked(self.parameters, arguments), who)


def parameters(required: Mapping[str, Schema], optional: Mapping[str, Schema] | None = None) -> Schema:
    """The schema of an object that has these properties and no others."""
    schema = {"type": "object", "properties": {**required, **(optional or {})}, "additionalProperties": False}
    return schema | {"required": list(required)} if required else schema


def integer(least: int, most: int) -> Schema:
    """The schema of a whole number in a range."""
    return {"type": "integer", "minimum": least, "maximum": most}


def checked(schema: Schema, arguments: Any) -> dict[str, Any]:
    """`arguments`, if they fit `schema`. A null counts as not given, since many models fill in every property."""
    from jsonschema import Draft202012Validator

    if not isinstance(arguments, Mapping):
        raise InvalidInputError("invalid arguments: expected a JSON object")
    given = {name: value for name, value in arguments.items() if value is not None}
    if error := next(Draft202012Validator(schema).iter_errors(given), None):
        raise InvalidInputError(f"invalid {error.path[0] if error.path else 'arguments'}: {error.message[-200:]}")
    # JSON Schema takes 3.0 for an integer.
    return {name: int(value) if isinstance(value, float) else value for name, value in given.items()}
