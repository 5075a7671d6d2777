"""The labelling workbench in the browser."""
