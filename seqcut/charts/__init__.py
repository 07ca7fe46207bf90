"""The charts of ``--plot``, ``ds.plot`` and the report. Most functions draw into axes that the caller provides."""
