"""Reading and writing local and remote files and folders."""
