"""Download bundles into a local mirror. No other package opens a network connection.

Only URLs given by the user, and their redirects, are requested; URLs inside a bundle never are.
"""
