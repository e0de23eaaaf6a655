"""Jobs that run once: feed, tail, rebuild, backfill and doctor."""
