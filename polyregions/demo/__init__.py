"""The book's Iris example, as `python -m polyregions` runs it."""
