"""Running a job on a Dask cluster."""
