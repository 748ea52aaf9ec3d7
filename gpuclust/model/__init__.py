"""A fitted model as plain data, and its file. Estimators and reports both take it."""
