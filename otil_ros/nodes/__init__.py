"""Everything that talks to a live graph. Only this folder imports rclpy."""
