"""The adapter to Kafka: the only package that imports kafka-python."""
