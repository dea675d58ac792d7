"""The pages that the report service and `tokenless serve` both show."""
