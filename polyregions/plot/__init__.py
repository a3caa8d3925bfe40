"""Pictures. The only part of the library that imports matplotlib."""
