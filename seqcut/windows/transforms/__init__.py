"""Transforms that change each window after it is cut. To add one, write its module and list it in ``gather.py``."""
