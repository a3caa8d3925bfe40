"""The input space: users' data, and the planes through it."""
