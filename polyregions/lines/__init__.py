"""The book's story: tie lines, their clipping, and the check of the shortcut."""
