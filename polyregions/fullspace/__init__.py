"""Questions about the whole input space, with no window."""
