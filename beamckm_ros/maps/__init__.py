"""Channel maps: making them, keeping them, and looking gains up."""
