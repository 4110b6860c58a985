"""Video copy detection for live feeds and uploads."""
