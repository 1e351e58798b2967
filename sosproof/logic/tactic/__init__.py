"""Closing one step: the search for its proof, and the diagnosis when there is none."""
