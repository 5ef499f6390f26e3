"""What runs inside a bundle: Python 3.9+, the standard library and PyYAML, nothing installed."""
