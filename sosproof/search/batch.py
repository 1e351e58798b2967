"""Many claims at once, each in a worker process.

Workers are fresh interpreters, so a script needs no `__main__` guard. They are sent statements and
reply with text, and the kernel in the calling process checks each certificate again.
"""
