"""The subcommands of `sentuit train`."""
