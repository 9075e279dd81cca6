"""Call language models and embedders on OpenAI-compatible servers, with routing, budgets and failover."""
