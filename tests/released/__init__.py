"""What each release promised: its stored runs keep opening, and give what they gave.

These tests call only pbcurl's public surface. When one fails, mend pbcurl and not the test.
"""
