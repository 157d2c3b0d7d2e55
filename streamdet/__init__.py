"""Real-time face detection and tracking for video."""
