"""`Regions`, its parts, and the functions that give one."""
