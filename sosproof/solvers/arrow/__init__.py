"""Block-arrow SDPs: many small rows that meet only in a few shared variables and linking blocks."""
