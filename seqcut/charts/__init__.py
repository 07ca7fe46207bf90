"""The charts of ``--plot``, ``ds.plot`` and the report. Each function draws into axes that it is given."""
