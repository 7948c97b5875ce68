"""Task chains as bytes: how tasks follow each other, what is inside one, and how it is edited."""
