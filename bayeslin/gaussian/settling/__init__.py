"""What the data decide about a linear model before any method runs."""
