"""A page, or a picture, of one recording or of many."""
