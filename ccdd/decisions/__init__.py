"""Rules: from the copies in a video to allow, review or block."""
