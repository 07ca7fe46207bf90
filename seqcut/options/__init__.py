"""The options: how they are declared, parsed and given defaults, and which of them contradict each other."""
