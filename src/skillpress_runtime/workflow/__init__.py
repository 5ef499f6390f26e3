"""The `workflow` plugin: development as an enforced, audited, recoverable state machine."""
