"""Stories longer than one clip: dividing them into parts, checking each part, and making the whole."""
