"""Student-t and Huber noise, as normal noise with a weight for each row."""
