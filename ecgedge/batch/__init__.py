"""A whole cohort, on all cores or on a Dask cluster."""
