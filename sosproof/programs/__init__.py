"""Modelling: SoS programs with unknowns, and programs over the rows of a data set."""
