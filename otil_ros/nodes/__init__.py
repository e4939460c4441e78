"""The five executables."""
