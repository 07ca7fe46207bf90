"""What each command does, and running its tasks on threads or Dask."""
