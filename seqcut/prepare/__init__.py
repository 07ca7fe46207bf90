"""From input files to scaled rows. ``pipeline.py`` lists the stages, and each has a folder.

In a stage's folder, ``stage.py`` is the way in, and ``value.py`` is what it returns: all that later stages may import.
"""
