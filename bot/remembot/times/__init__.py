"""Reading, resolving and describing the times of reminders."""
