"""From files and objects of each format to arrays."""
