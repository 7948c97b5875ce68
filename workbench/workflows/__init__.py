"""Each thing that a user does, once. The window, the commands and the API all call these."""
