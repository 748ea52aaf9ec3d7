"""The methods, written once against `xp` and the backend contract."""
