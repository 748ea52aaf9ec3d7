"""The scikit-learn classes: they check arguments, call core, and keep the results."""
