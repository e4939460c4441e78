"""The training loop and its methods. Only this folder imports torch."""
