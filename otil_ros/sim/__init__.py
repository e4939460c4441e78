"""MuJoCo robots as Gymnasium environments, and the built-in tasks."""
