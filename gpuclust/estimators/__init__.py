"""The estimators: they check arguments, call core, and keep the model.

The plain classes in `auto` and `fixed` do the work without scikit-learn, whose import is slower than a small
fit. The command line uses those, and `public` adds scikit-learn's conventions to them.
"""
