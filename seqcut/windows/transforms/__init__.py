"""What is done to each window once it is cut. To add one, write its module and list it in ``gather.py``."""
