"""The ``mlmoc`` command: a module for each subcommand, and the flags that they share."""
