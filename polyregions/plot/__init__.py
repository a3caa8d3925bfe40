"""Pictures. Only this package imports matplotlib, and `entrance` does so on its first call."""
