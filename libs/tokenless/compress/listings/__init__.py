"""The layouts of the `listing` kind. Each module has `matches(lines, command)` and `fold(lines, may_omit)`."""
