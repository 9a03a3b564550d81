"""Opening a file of any format as rows of text, within the limits on size and memory."""
