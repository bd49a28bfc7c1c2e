"""Reports as one HTML file that loads nothing and has no scripts."""
