"""Read CSV, TSV, Parquet and Excel files: first their layout, then their cells."""
