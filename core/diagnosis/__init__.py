"""The likely cause of a fault, worked out with no model from metrics, Kubernetes, logs and changes."""
