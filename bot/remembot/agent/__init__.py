"""Answer a message: compose the reply, run tools, log the exchange and retry."""
