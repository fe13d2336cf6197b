"""`worker report`: reads and scores reviews, finds what stands out, and writes it as one HTML page."""
