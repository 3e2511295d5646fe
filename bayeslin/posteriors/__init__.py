"""What the methods return: one class for each way of knowing a posterior."""
