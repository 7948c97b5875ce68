"""Two traces side by side, and the registers of two moments."""
