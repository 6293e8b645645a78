"""The stored formats. `format2` is the one written, and `format1` is upgraded to it when read.

A released format never changes. Upgrading happens in memory, and leaves the files as they are.
"""
