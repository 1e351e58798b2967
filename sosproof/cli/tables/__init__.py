"""The one reader of tables: delimited text, .xlsx, .npy and Parquet."""

from sosproof.cli.tables.reader import read_table
from sosproof.cli.tables.table import Reading, Table

__all__ = ["Reading", "Table", "read_table"]
