"""What one log shows. Pure stages: lines, then tracebacks, then findings, then their ranking."""
