"""Why a run died: the cause, the evidence and a remedy."""
