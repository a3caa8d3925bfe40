"""torch modules. The only part of `models` that imports torch."""
