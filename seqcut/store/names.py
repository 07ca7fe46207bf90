"""The names of a dataset's own files."""

NAME, SCALER, STAGING = "manifest.json", "scaler.json", ".seqcut-staging"
