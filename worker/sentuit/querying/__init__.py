"""`Counts`, and where its answers come from: Redis and the output topic, or a file."""
