"""torch modules. The only part of `readers` that imports torch at once."""
