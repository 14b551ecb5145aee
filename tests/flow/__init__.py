"""Control-flow graphs for the structuriser's tests. A graph is a list of successor lists; node 0 is the entry."""
