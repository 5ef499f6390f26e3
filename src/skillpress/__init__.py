"""The packager: one set of agent skills in, a native plugin per harness out."""
