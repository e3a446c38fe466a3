"""Trains the mini pack from nothing: `python -m recipe --help`. Nothing in the product imports this."""
