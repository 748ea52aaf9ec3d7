"""Tables in memory, to typed columns, to encoded rows, and back."""
