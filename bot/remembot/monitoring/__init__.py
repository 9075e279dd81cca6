"""The process's log and metrics."""
