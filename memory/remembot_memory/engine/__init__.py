"""One read or write of memory: changes, the ledger, jobs, the index cache and recall."""
