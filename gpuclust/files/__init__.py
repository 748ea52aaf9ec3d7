"""Reading and writing table files. Each module imports its own libraries, so this one imports none."""
