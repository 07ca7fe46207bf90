"""Charts, each described once in Vega-Lite. A browser draws them in the report, and vl-convert does for ``--plot``."""
