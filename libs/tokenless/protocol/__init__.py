"""Protocol v2: the four moments at which an agent host calls us."""
