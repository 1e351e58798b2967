"""Formulas in and out of sympy; ideals and normal forms."""
