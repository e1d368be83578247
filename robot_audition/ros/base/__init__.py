"""The base classes and utilities that the nodes share."""
