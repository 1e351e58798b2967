"""Algorithms that run on data, each with a certificate for the data at hand."""
