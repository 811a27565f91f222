"""Model studies: tasks, representations and model families, compared on one patient-wise split."""
