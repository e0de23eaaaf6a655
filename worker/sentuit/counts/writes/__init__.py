"""How a batch of results, a delete or a backfill becomes a change to Redis."""
