"""Running jobs as DBOS workflows."""
