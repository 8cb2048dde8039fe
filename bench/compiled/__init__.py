"""Compiled models through Sprat, beside the runtimes of the tools that compiled them."""
