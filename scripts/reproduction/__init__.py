"""The experiments of both papers. scripts/run_uci.py is the command."""
