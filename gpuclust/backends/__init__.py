"""The few operations that touch every row: their contract, and one implementation for each device."""
