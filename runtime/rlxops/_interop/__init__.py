"""Other libraries' arrays. Nothing here is imported until a call meets one."""
