"""What a member starts from: the plan, the shared catalogue and its own check-ins."""
