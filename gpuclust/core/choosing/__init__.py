"""How many clusters a table holds, and how sure that is."""
