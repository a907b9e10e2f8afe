"""The stored lineage graph: traversal, diagrams, impact analysis, and the edges that no script shows."""
