"""What whole tasks cost: their measuring, their prices, and the log that other tools read."""
