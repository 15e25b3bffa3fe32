"""What follows from a face's mesh: its place before the camera, its gaze and its blend shapes."""
