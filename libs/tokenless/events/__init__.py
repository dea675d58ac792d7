"""Events, and the places where they are kept. None of them can hold tool output."""
