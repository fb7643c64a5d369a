"""What keeps format 1's work directories, scripts and argument lists working.

Only the command line imports this package.
"""
