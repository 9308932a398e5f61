"""How the steps are joined and run."""
