"""What each language's binding adds to a call."""
