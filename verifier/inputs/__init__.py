"""Readers of files, directories, archives, globs and path lists. They verify nothing."""
