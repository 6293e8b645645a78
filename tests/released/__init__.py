"""What each release promised: its programs keep working, and its stored runs keep opening.

These tests use only pbcurl's public surface. When one fails, mend pbcurl and not the test.
"""
