"""The worker: two loops between Kafka and Redis, and what runs them."""
