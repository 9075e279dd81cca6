"""Values and pure rules: records, audiences, decay, errors and protocols."""
