"""Writing an edited program to a new file, in its own format or as an ANEC file for Linux."""
