"""What the plots and the report draw alike: shapes and captions."""
